// sales (or log sales) = baseline + sum over channels of beta * hill(adstock(exposure)) + noise
functions {
  #include media.stanfunctions
  #include baseline.stanfunctions
  #include priors.stanfunctions
}
data {
  int<lower=1> N, M, L, P;            // periods with known sales, channels, lags, baseline terms
  int<lower=0, upper=1> delayed, s_curve, log_sales;
  vector[N] y;                        // less the baseline's prior mean
  matrix[N, P] X;                     // baseline terms, times their prior sd
  int<lower=1> G;                     // distinct gaps between known periods; 1 without AR(1) errors
  vector[G] gaps;
  array[N] int gap_of, before, after;

  // A row holds a channel's last L exposures, as shares of its peak. The first N rows are the periods of y, and
  // the rest are needed for ROI. A row of zeros is not `live`, and holds ones so that its log is finite.
  int R;
  array[M] matrix[R, L] lagged;
  array[M] vector[R] live;
  array[M] vector[R] roi_weight;      // a channel's ROI is beta times the weighted sum of its rows' responses

  int tests, C;                       // lift tests, and the most periods in which one is read
  array[tests] int tested;            // the channel of each
  array[tests] matrix[3 * C, L] arms; // rows for the test, then the control, then what was really spent
  array[tests] vector[3 * C] arms_live;
  array[tests] vector[C] reading;     // 1 where a test is read; under log sales, that period's sales
  vector[tests] lift, lift_se;

  array[M] vector[3] alpha_prior, K_prior, S_prior, size_prior;
  vector[M] K_max, roi_scale;
  array[M] int prior_on_roi;          // 1 if size_prior is on the ROI, 0 if it is on beta
  vector[3] noise_prior;
  int noise_power;                    // 1 if noise_prior is on sigma, 2 if it is on the variance
}
transformed data {
  vector[L] lag = linspaced_vector(L, 0, L - 1);
  array[P] vector[N] terms;
  for (p in 1 : P) terms[p] = X[ : , p];
  matrix[P * P, 3 * G] pieces = gram_pieces(X, gap_of, before, G);
  vector[G] gap_count = zeros_vector(G);
  for (g in gap_of) gap_count[g] += 1;
}
parameters {
  vector[M] alpha_free;
  vector[M * delayed] theta_free;
  vector<lower=0, upper=K_max>[M] K;
  vector<lower=0>[M * s_curve] S;
  vector[M] roi_free;                 // ROI is sampled in place of beta, which trades off against K
  real<lower=0> sigma;
  array[G > 1] real<lower=-1, upper=1> rho;
}
transformed parameters {
  // Through Phi, a share that the data say little about is nearly normal, which the sampler likes best.
  vector[M] alpha = (1 - 1e-12) * Phi(alpha_free);
  vector[M * delayed] theta = (L - 1) * Phi(theta_free);
  jacobian += -0.5 * (dot_self(alpha_free) + dot_self(theta_free));
  // Unlike exp, this is straight for large values, so channels that share one effect lie on a straight ridge.
  vector[M] roi = roi_scale .* log1p_exp(roi_free);
  jacobian += sum(log_inv_logit(roi_free));
}
// Long vectors start from a rep_vector of a parameter, and are never read one element at a time. That lets Stan keep
// each in one block of memory, which is far faster. `stanc --O1 --debug-mem-patterns` shows where it does.
model {
  array[M] real beta;
  vector[R] media = rep_vector(0 * sigma, R);
  for (m in 1 : M) {
    vector[R] h = response(m, lagged[m], live[m], alpha, theta, K, S, lag);
    beta[m] = roi[m] / dot_product(roi_weight[m], h);
    media += beta[m] * h;

    alpha[m] ~ prior(alpha_prior[m]);
    K[m] ~ prior(K_prior[m]);
    if (s_curve) S[m] ~ prior(S_prior[m]);
    if (prior_on_roi[m]) roi[m] ~ prior(size_prior[m]);
    else target += prior_lupdf(beta[m] | size_prior[m]) + log(beta[m] / roi[m]);
  }
  target += prior_lupdf(sigma ^ noise_power | noise_prior) + (noise_power - 1) * log(sigma);
  rho ~ normal(0, 0.5);

  vector[G] phi = ar_powers(rho, gaps);
  vector[N] e = y - media[1 : N];
  vector[N] Qe = decorrelate(e, phi, gap_of, before, after);
  matrix[P, P] root = coefficient_root(pieces, P, phi, sigma);
  target += baseline_lpdf(e | Qe, terms, root, sigma) - 0.5 * dot_product(gap_count, log1m(square(phi)));

  for (t in 1 : tests) {
    vector[3 * C] effect = beta[tested[t]] * response(tested[t], arms[t], arms_live[t], alpha, theta, K, S, lag);
    vector[C] test = effect[1 : C], control = effect[C + 1 : 2 * C], real_path = effect[2 * C + 1 : 3 * C];
    vector[C] gain = test - control;
    if (log_sales) gain = exp(test - real_path) - exp(control - real_path);
    lift[t] ~ normal(dot_product(reading[t], gain), lift_se[t]);
  }
}
generated quantities {
  vector[M] beta;
  vector[P] coefficients;             // drawn given the rest, since the model integrates them out
  {
    vector[N] e = y;
    for (m in 1 : M) {
      vector[R] h = response(m, lagged[m], live[m], alpha, theta, K, S, lag);
      beta[m] = roi[m] / dot_product(roi_weight[m], h);
      e -= beta[m] * h[1 : N];
    }
    vector[G] phi = ar_powers(rho, gaps);
    vector[N] Qe = decorrelate(e, phi, gap_of, before, after);
    coefficients = baseline_rng(Qe, terms, coefficient_root(pieces, P, phi, sigma), sigma);
  }
}
