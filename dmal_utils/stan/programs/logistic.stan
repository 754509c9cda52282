// Logistic regression with independent normal priors on the weights.
data {
  int<lower=0> rows;
  int<lower=1> columns;
  matrix[rows, columns] design;
  array[rows] int<lower=0, upper=1> adverse;
  real<lower=0> prior_sd;
}
parameters {
  vector[columns] w;
}
model {
  w ~ normal(0, prior_sd);
  adverse ~ bernoulli_logit_glm(design, 0, w);
}
