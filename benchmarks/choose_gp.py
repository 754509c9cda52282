"""Choosing one of 100 questions on IHDP: our closed form beside refits on GPy and BoTorch.

Everything runs on one thread, from a fitted model. The refits take about two minutes, because all
3,200 of them are really made, for one target. The BoTorch rows need the `peers` extra.
"""

from importlib.util import find_spec

import numpy as np
from gp_fit import timed
from threadpoolctl import threadpool_limits

from dmal_utils import gp, ihdp
from dmal_utils.criteria import decision_error
from dmal_utils.gp.refits import decision_aware
from dmal_utils.loop import choose
from dmal_utils.questions import counterfactuals

TARGETS = 20


def doubtful_scenes():
    """(posterior, candidates, target) for the first targets whose estimated error is over 0.2."""
    rng, scenes = np.random.default_rng(1), []
    for child, _, means in ihdp.plan(targets=747, surfaces=10, surface="C", seed=1):
        trial = ihdp.trial(means, child, rng)
        posterior = gp.fit(trial.records)
        if posterior.effect(trial.target).type_s[0] > 0.2:
            scenes.append((posterior, counterfactuals(trial.records), trial.target))
        if len(scenes) == TARGETS:
            break
    return scenes


def our_choice(scene):
    return choose(*scene, criterion=decision_error, rng=np.random.default_rng(0))


def report(peer, seconds, target, scenes, quality):
    ours, _ = timed(our_choice, scenes * (2000 // len(scenes)))
    print(
        f"| choose beside {peer} | {ours * 1e3:.3f} ms | {seconds * 1e3:,.1f} ms "
        f"| {seconds / ours:,.0f} | {target:,} | {quality} |",
        flush=True,
    )


def beside_botorch(scenes):
    import botorch_lookahead

    models = [(botorch_lookahead.models(posterior), *rest) for posterior, *rest in scenes]
    exact = [posterior.lookahead(*rest).expected_type_s()[:, 0] for posterior, *rest in scenes]
    for peer, scorer, target in [
        ("BoTorch `fantasize`, 32 samples", botorch_lookahead.by_fantasies, 300),
        ("BoTorch's joint posterior and our closed form", botorch_lookahead.by_joint, 4),
    ]:
        timed(lambda scene, scorer=scorer: scorer(*scene), models)  # fills each model's caches
        seconds, errors = timed(lambda scene, scorer=scorer: scorer(*scene), models)
        gap = np.abs(np.subtract(errors, exact)).max()
        report(peer, seconds, target, scenes, f"expected errors within {gap:.0e} of ours")


def beside_refits(scene):
    posterior, candidates, target = scene
    refit = decision_aware(lookahead="refit", engine="gpy")
    singles = [candidates[row] for row in range(len(candidates))]
    seconds, gains = timed(lambda single: refit(posterior, single, target)[0], singles)
    rank = 1 + np.sum(np.array(gains) > gains[our_choice(scene)])
    quality = f"the refits rank our question {rank} of {len(gains)}; see also refit_decisions.py"
    report("the refit look-ahead on GPy", seconds * len(singles), 100_000, [scene], quality)


def main():
    scenes = doubtful_scenes()
    gp.fit(scenes[0][0].records, engine="gpy")  # loads its BLAS, so that the limit reaches it
    print("| work | ours | peer | ratio | target | quality |\n|---|---|---|---|---|---|")
    with threadpool_limits(1):
        if find_spec("botorch"):
            beside_botorch(scenes)
        else:
            print("| choose beside BoTorch | | | | | skipped: BoTorch is not installed |")
        beside_refits(scenes[0])


if __name__ == "__main__":
    main()
