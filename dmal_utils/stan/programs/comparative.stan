// One Gaussian process for each action, and probit comparisons of their difference tau.
// A process's hyperparameters are its variance, its length-scale and its noise variance.
functions {
  // Given one action's records: the mean of f at x in the first column, then its covariance.
  matrix given_records(data array[] real x, data array[] real seen, data vector y, vector theta) {
    real sd_f = sqrt(theta[1]);
    matrix[size(seen), size(seen)] root
      = cholesky_decompose(add_diag(gp_exp_quad_cov(seen, sd_f, theta[2]), theta[3] + 1e-8));
    matrix[size(seen), size(x)] learnt
      = mdivide_left_tri_low(root, gp_exp_quad_cov(seen, x, sd_f, theta[2]));
    return append_col(learnt' * mdivide_left_tri_low(root, y),
                      gp_exp_quad_cov(x, sd_f, theta[2]) - crossprod(learnt));
  }

  // The mean of tau in the first column, then the Cholesky factor of its covariance.
  matrix effect(matrix f0, matrix f1) {
    return append_col(f1[:, 1] - f0[:, 1], cholesky_decompose(add_diag(f0[:, 2:] + f1[:, 2:], 1e-8)));
  }

  real records_lpdf(data vector y, data array[] real seen, vector theta) {
    return multi_normal_cholesky_lpdf(y | zeros_vector(size(seen)), cholesky_decompose(
      add_diag(gp_exp_quad_cov(seen, sqrt(theta[1]), theta[2]), theta[3] + 1e-8)));
  }
}
data {
  int<lower=1> n0, n1, points;
  array[n0] real x0;
  array[n1] real x1;
  vector[n0] y0;
  vector[n1] y1;
  array[points] real x; // the compared units, and then the targets
  int<lower=0, upper=points> compared;
  array[compared] int<lower=0, upper=1> better;
  array[2] vector<lower=0>[3] fitted;
  int<lower=0, upper=1> sampled; // 1 samples the hyperparameters, 0 holds them at `fitted`
  real<lower=0> prior_shape, prior_rate;
}
transformed data {
  matrix[points, points + 1] held
    = effect(given_records(x, x0, y0, fitted[1]), given_records(x, x1, y1, fitted[2]));
}
parameters {
  vector[points] z;
  array[2] vector<lower=0>[3] free; // unused, and left to its prior, unless sampled
}
transformed parameters {
  array[2] vector[3] theta = sampled ? free : fitted;
  vector[points] tau;
  if (sampled) {
    tau = effect(given_records(x, x0, y0, free[1]), given_records(x, x1, y1, free[2]))
          * append_row(1, z);
  } else {
    tau = held * append_row(1, z);
  }
}
model {
  z ~ std_normal();
  for (a in 1 : 2) {
    free[a] ~ gamma(prior_shape, prior_rate);
  }
  if (sampled) {
    y0 ~ records(x0, free[1]);
    y1 ~ records(x1, free[2]);
  }
  for (i in 1 : compared) {
    target += std_normal_lcdf((2 * better[i] - 1) * tau[i] / (sqrt(theta[1, 3]) + sqrt(theta[2, 3])));
  }
}
