"""What answers say about f, when it is not known how good each expert is.

An expert is a second, imperfect source. Asked about action k for a unit that got action a and had
outcome y, on the standardised scale, the expert perceives

    (1 − κ)·f(x, a) + κ·y + ρ·(f(x, k) − f(x, a)) + (b(k) − b(a)) + d(x, k) + noise

ρ is the share of the true effect that the expert sees, κ the anchoring on what happened, b a lean
towards each action, and d an error that follows the covariates. Part of b and d is common to all
experts. These errors are *shared between answers*, so answers that agree need not be right. An
expert may also, for a share λ of the first three parts, only recall how similar records turned out,
which the model knows already. With a small chance an answer is a slip, and says nothing. A
comparison is the sign of the same perceived difference.

    answers    what was said, on this scale
    traits     the prior over ρ, κ, λ and the sizes of b, d and the noise
    sampler    their posterior, with the slips
    update     how the answers then move the draws of f
"""
