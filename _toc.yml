format: jb-book
root: index
parts:
  - caption: Start
    chapters:
      - file: docs/setup
      - file: chapters/01-workflow
  - caption: "I. What are our customers worth?"
    chapters:
      - file: chapters/02-buy-till-you-die
      - file: chapters/03-pareto-nbd-in-stan
      - file: chapters/04-checking-by-simulation
      - file: chapters/05-zakka
      - file: chapters/06-firm-value
      - file: chapters/07-learning-the-population
      - file: chapters/08-subscribers-and-donors
      - file: docs/review-customers
  - caption: "II. What does our advertising do?"
    chapters:
      - file: chapters/09-carryover-and-shape
      - file: chapters/10-two-years-of-data
      - file: chapters/11-retail-budget
      - file: docs/review-media
  - caption: "III. What should we sell, and at what price?"
    chapters:
      - file: chapters/12-computer-choice
      - file: chapters/13-prices
      - file: chapters/14-designing-a-study
      - file: docs/review-choice
  - caption: Capstone
    chapters:
      - file: chapters/15-one-plan
  - caption: Your own data
    chapters:
      - file: chapters/own-orders
      - file: chapters/own-media
      - file: chapters/own-survey
      - file: docs/files
      - file: docs/stray-rows
      - file: docs/scale
      - file: docs/from-lifetimes
  - caption: Look it up
    chapters:
      - file: docs/glossary
      - file: docs/api
      - file: docs/data
      - file: docs/limits
      - file: docs/speed
      - file: docs/teaching
      - file: docs/development
      - file: docs/bibliography
