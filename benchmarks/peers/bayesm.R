# Arguments: the result's file, the coded study, the seed, the prior's nu, scale and Amu, and each coefficient's sign.
library(bayesm)
arguments <- commandArgs(trailingOnly = TRUE)
rows <- read.csv(arguments[2])
given <- as.numeric(arguments[4:6])
signs <- as.integer(arguments[-(1:6)])
k <- length(signs)
people <- lapply(split(rows, rows$id), function(own) {
  list(y = (which(own$choice == 1) - 1) %% 4 + 1, X = as.matrix(own[, -(1:2)]))
})
prior <- list(ncomp = 1, SignRes = signs, mubar = matrix(0, 1, k), Amu = matrix(given[3]), nu = given[1], V = given[2] * diag(k))
set.seed(as.integer(arguments[3]))
clock <- system.time(
  fit <- rhierMnlRwMixture(list(p = 4, lgtdata = unname(people)), prior, list(R = 50000, keep = 10, nprint = 0))
)
draws <- t(sapply(fit$nmix$compdraw[-(1:400)], function(draw) {
  c(draw[[1]]$mu, sqrt(diag(solve(tcrossprod(draw[[1]]$rooti)))))
}))
result <- list(name = paste("bayesm", packageVersion("bayesm")), seconds = clock[[1]] + clock[[2]], draws = draws)
jsonlite::write_json(result, arguments[1], auto_unbox = TRUE, digits = 6)
