"""The hierarchical logit beside bayesm, on the computer choice study."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from marketbayes import choice, datasets
from marketbayes.inference.draws import diagnostics

from benchmarks.clock import SEEDS
from benchmarks.rivals import HEADER, HOME, ours, row, run

__all__ = ["HEADER", "measure"]
SIGNS = {"compat": 1, "perform": 1, "reliab": 1, "learn": -1, "price": -1}


def _record(seconds: float, draws: np.ndarray) -> dict[str, Any]:
    """Summarize the population's means and standard deviations, given by parameter, chain and draw."""
    halves = draws if draws.shape[1] > 1 else draws.reshape(len(draws), 2, -1)
    return {
        "seconds": seconds,
        "ess": diagnostics(halves)[0].min(),
        "answer": draws.mean(axis=(1, 2)),
        "sd": draws.std(axis=(1, 2)),
    }


def _means_and_sds(fit: choice.ChoiceFit) -> np.ndarray:
    """Return what bayesm reports, by parameter, chain and draw."""
    means = fit.posterior["latent_mean"].isel(covariate=0).to_numpy()
    sds = np.linalg.norm(fit.posterior["latent_root"].to_numpy(), axis=3)
    return np.dstack([means, sds]).transpose(2, 0, 1)


def measure(peers: set[str]) -> Iterator[list[str]]:
    """Yield the table's rows."""
    HOME.mkdir(exist_ok=True)
    rows = datasets.computer_choice(allow_stand_in=True)
    label = "simulated stand-in" if datasets.source(rows).simulated else "computer study"
    survey = choice.Survey(
        rows, respondent="id", task="setid", chosen="choice", categorical=["brand"], linear=list(SIGNS)
    )
    train = survey.split(tasks=[3, 7, 11, 15])[0]
    for title, target, signs in (f"Hierarchical logit, {label}", 50, {}), ("The same, with signs", 100, SIGNS):
        # As in bayesm's defaults, the prior is firmer when some coefficients are logs.
        settings = (27, 14, 0.1) if signs else (15, 15, 0.01)
        model = choice.HierarchicalLogit(signs=signs, prior=choice.InverseWishart(*settings))
        coding = model.coding(train)
        coded = pd.DataFrame(train.coded @ coding.basis, train.table.index)
        file = HOME / "input.csv"
        train.table[["id", "choice"]].astype(int).join(coded).to_csv(file, index=False)
        fits = ours(lambda seed, model=model: model.fit(train, seed=seed), warm=not signs)
        mine = [_record(seconds, _means_and_sds(fit)) for seconds, fit in fits]
        found = [run("bayesm", file, seed, *settings, *coding.signs.astype(int)) for seed in SEEDS]
        theirs = all(found) and {
            found[0]["name"]: [_record(one["seconds"], np.array(one["draws"]).T[:, None]) for one in found]
        }
        yield row(title, target, mine, theirs, 1.0, peers)
