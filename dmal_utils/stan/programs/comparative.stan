// One Gaussian process for each action, and probit comparisons of their difference tau.
// A process's hyperparameters are its variance, its length-scale and its noise variance.
functions {
  // The Cholesky factor of the covariance of one action's records.
  matrix records_root(data array[] real seen, vector theta) {
    return cholesky_decompose(
      add_diag(gp_exp_quad_cov(seen, sqrt(theta[1]), theta[2]), theta[3] + 1e-8));
  }

  // Given one action's records: the mean of f at x in the first column, then its covariance.
  matrix given_records(data array[] real x, data array[] real seen, data vector y, vector theta,
                       matrix root) {
    real sd_f = sqrt(theta[1]);
    matrix[size(seen), size(x)] learnt
      = mdivide_left_tri_low(root, gp_exp_quad_cov(seen, x, sd_f, theta[2]));
    return append_col(learnt' * mdivide_left_tri_low(root, y),
                      gp_exp_quad_cov(x, sd_f, theta[2]) - crossprod(learnt));
  }

  // The mean of tau in the first column, then the Cholesky factor of its covariance.
  matrix effect(matrix f0, matrix f1) {
    return append_col(f1[:, 1] - f0[:, 1], cholesky_decompose(add_diag(f0[:, 2:] + f1[:, 2:], 1e-8)));
  }
}
data {
  int<lower=1> n0, n1, points;
  array[n0] real x0;
  array[n1] real x1;
  vector[n0] y0;
  vector[n1] y1;
  array[points] real x; // the compared units, and then the targets
  int<lower=1, upper=points> compared;
  array[compared] int<lower=0, upper=1> better;
  array[2] vector<lower=0>[3] fitted;
  int<lower=0, upper=1> sampled; // 1 samples the hyperparameters, 0 holds them at `fitted`
  real<lower=0> prior_shape, prior_rate;
}
transformed data {
  array[compared] real asked = x[:compared];
  vector[compared] side = 2 * to_vector(better) - 1;
  matrix[points, points + 1] held
    = effect(given_records(x, x0, y0, fitted[1], records_root(x0, fitted[1])),
             given_records(x, x1, y1, fitted[2], records_root(x1, fitted[2])));
  matrix[compared, compared + 1] held_asked = held[:compared, :(compared + 1)];
}
parameters {
  vector[compared] z;
  array[2] vector<lower=0>[3] free; // unused, and left to its prior, unless sampled
}
model {
  vector[compared] judged; // tau at the compared units, over the noise's sd
  z ~ std_normal();
  for (a in 1 : 2) {
    free[a] ~ gamma(prior_shape, prior_rate);
  }
  if (sampled) {
    matrix[n0, n0] root0 = records_root(x0, free[1]);
    matrix[n1, n1] root1 = records_root(x1, free[2]);
    y0 ~ multi_normal_cholesky(zeros_vector(n0), root0);
    y1 ~ multi_normal_cholesky(zeros_vector(n1), root1);
    judged = effect(given_records(asked, x0, y0, free[1], root0),
                    given_records(asked, x1, y1, free[2], root1))
             * append_row(1, z) / (sqrt(free[1, 3]) + sqrt(free[2, 3]));
  } else {
    judged = held_asked * append_row(1, z) / (sqrt(fitted[1, 3]) + sqrt(fitted[2, 3]));
  }
  target += std_normal_lcdf(side .* judged);
}
generated quantities {
  // No answer is about a target, so their part is drawn here, at no cost to the sampler.
  vector[points] tau;
  {
    vector[points + 1] weights = append_row(
      append_row(1, z), to_vector(normal_rng(zeros_vector(points - compared), 1)));
    if (sampled) {
      tau = effect(given_records(x, x0, y0, free[1], records_root(x0, free[1])),
                   given_records(x, x1, y1, free[2], records_root(x1, free[2]))) * weights;
    } else {
      tau = held * weights;
    }
  }
}
