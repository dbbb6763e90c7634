// rl-affect:published=true. A person's parameters are alpha_gain, alpha_loss and beta, and then baseline, w_value,
// w_rpe, gamma, w_time and precision, each for three questions.
data {
  int N, T;
  array[N, T] int choice, other, question;
  array[N] vector[T] outcome, time, y;
}
parameters {
  vector[21] centre;
  vector<lower=0>[21] spread;
  matrix[21, N] z;
}
model {
  centre ~ std_normal();
  spread[:3] ~ normal(0, 0.2);
  spread[4:] ~ exponential(0.1);
  to_vector(z) ~ std_normal();
  for (i in 1:N) {
    vector[21] x = centre + spread .* z[:, i];
    vector[3] learning = Phi_approx(x[:3]);
    vector[3] gamma = Phi_approx(x[13:15]);
    vector[6] q = rep_vector(0, 6);
    vector[3] affect = rep_vector(0, 3);
    vector[T] advantage, felt;
    for (t in 1:T) {
      real value = q[choice[i, t]];
      real rpe = outcome[i, t] - value;
      advantage[t] = value - q[other[i, t]];
      value = fma(learning[rpe >= 0 ? 1 : 2], rpe, value);
      q[choice[i, t]] = value;
      for (k in 1:3) affect[k] = fma(gamma[k], affect[k], fma(x[6 + k], value, x[9 + k] * rpe));
      felt[t] = affect[question[i, t]];
    }
    vector[T] mu = inv_logit(x[4:6][question[i]] + x[16:18][question[i]] .* time[i] + felt);
    target += bernoulli_logit_lpmf(1 | 10 * learning[3] * advantage);
    target += beta_proportion_lpdf(y[i] | mu, exp(x[19:21])[question[i]]);
  }
}
