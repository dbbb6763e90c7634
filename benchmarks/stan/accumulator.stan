// rutledge and leaky with their default options, in moodkit's units and with its priors.
// A person's parameters are baseline, K weights, gamma, w_time, noise and persistence.
functions {
  #include ratings.stanfunctions
}
data {
  int N, K, T, R, E;
  int<lower=0, upper=1> squashed, centred;
  array[N + 1] int trial_start, rating_start, end_start;
  matrix[T, K] events;
  vector[R] y, gap, clock;
  array[R] int step;
  array[R - E] int inside;
  array[E] int ends;
  vector[K + 5] prior_mean, prior_sd, prior_spread;
}
parameters {
  vector<offset=prior_mean, multiplier=prior_sd>[K + 5] centre;
  vector<lower=0>[K + 5] spread;
  matrix[K + 5, N] z;
}
model {
  centre ~ normal(prior_mean, prior_sd);
  spread ~ normal(0, prior_spread);
  matrix[K + 5, N] x;
  for (d in 1:(K + 5)) {
    if (centred) {
      x[d] = prior_mean[d] + prior_spread[d] * z[d];
      x[d] ~ normal(centre[d], spread[d]);
    } else {
      x[d] = centre[d] + spread[d] * z[d];
      z[d] ~ std_normal();
    }
  }
  for (i in 1:N) {
    int a = rating_start[i];
    int b = rating_start[i + 1] - 1;
    real gamma = inv_logit(x[K + 2, i]);
    vector[trial_start[i + 1] - trial_start[i]] level = events[trial_start[i]:(trial_start[i + 1] - 1)] * x[2:(K + 1), i];
    for (t in 2:rows(level)) level[t] = fma(gamma, level[t - 1], level[t]);
    vector[b - a + 1] mu = x[1, i] + level[step[a:b]] + x[K + 3, i] * clock[a:b];
    y[a:b] ~ ratings(squashed ? inv_logit(2 * mu) : mu, gap[a:b],
                     inside[(a - end_start[i] + 1):(b - end_start[i + 1] + 1)], ends[end_start[i]:(end_start[i + 1] - 1)],
                     exp(x[K + 4, i]), inv_logit(x[K + 5, i]));
  }
}
