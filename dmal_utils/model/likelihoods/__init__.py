"""How an outcome depends on f. Each likelihood is one object, and the data choose among them.

likelihood       what a chain asks of one
additive         f is the mean, with Gaussian or heavy-tailed noise
linearised       the base of those that the sampler sees through a Gaussian approximation
probit           a yes or no
multiplicative   f is the logarithm of the mean: spend, costs, counts
variance         how the noise varies between records
clusters         an intercept that related records share
"""
