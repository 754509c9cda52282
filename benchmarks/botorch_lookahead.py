"""The expected Type S error after each candidate's answer, computed with BoTorch."""

import botorch
import gpytorch
import numpy as np
import torch
from botorch.models import SingleTaskGP
from botorch.sampling import SobolQMCNormalSampler

from dmal_utils.inference.lookahead import ContinuousLookahead

torch.set_num_threads(1)


def models(posterior):
    """For each action, our fitted GP as a BoTorch model, and the expert's noise variance."""
    return [(_model(process), process.noise[1]) for process in posterior.processes]


def _model(process):
    kernel = gpytorch.kernels.RBFKernel(ard_num_dims=process.x.shape[1])
    kernel = gpytorch.kernels.ScaleKernel(kernel).double()
    kernel.base_kernel.lengthscale = torch.tensor(process.length_scales)
    kernel.outputscale = torch.tensor(process.variance)
    x, y = torch.tensor(process.x), torch.tensor(process.y)[:, None]
    noise, mean = torch.full_like(y, process.noise[0]), gpytorch.means.ZeroMean()
    with botorch.settings.validate_input_scaling(False):
        model = SingleTaskGP(
            x, y, noise, covar_module=kernel, mean_module=mean, outcome_transform=None
        )
    return model.eval()


@torch.no_grad()
def by_fantasies(models, candidates, target):
    target, errors = torch.tensor(target), np.empty(len(candidates))
    sampler = SobolQMCNormalSampler(torch.Size([32]), seed=0)
    for action, (model, noise) in enumerate(models):
        rows = candidates.action == action
        x = torch.tensor(candidates.x[rows])[:, None]
        fantasy = model.fantasize(x, sampler, observation_noise=torch.full_like(x[..., :1], noise))
        asked, other = fantasy.posterior(target), models[1 - action][0].posterior(target)
        z = (asked.mean - other.mean).abs() / (asked.variance + other.variance).sqrt()
        errors[rows] = torch.special.ndtr(-z).mean(dim=0).ravel().numpy()
    return errors


@torch.no_grad()
def by_joint(models, candidates, target):
    means, variance, removed = [], 0.0, np.empty(len(candidates))
    for action, (model, noise) in enumerate(models):
        rows = candidates.action == action
        joint = model.posterior(torch.tensor(np.vstack([target, candidates.x[rows]])))
        covariance = joint.distribution.covariance_matrix.numpy()
        means.append(joint.mean[0].item())
        variance += covariance[0, 0]
        removed[rows] = covariance[0, 1:] ** 2 / (covariance.diagonal()[1:] + noise)
    z = np.abs(np.diff(means)) / np.sqrt(variance)
    return ContinuousLookahead(z, removed / variance).expected_type_s()
