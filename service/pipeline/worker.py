"""What a worker does with a frame. It needs only the task and the file, so it can run anywhere."""

import numpy as np

from phasewatch.drivers import images
from phasewatch.drivers.files import stamp_of
from phasewatch.errors import UserError
from phasewatch.recipes.flags import DOUBTFUL
from phasewatch.recipes.observer import estimate_um_per_px, observe
from phasewatch.recipes.recipe import Recipe
from phasewatch.service.pipeline.task import Observed, Outcome, Task, Trouble, Unobserved


def measure(task: Task) -> Outcome:
    digest = None
    try:
        content = images.read_content(task.path)
        if task.stamp and stamp_of(task.path.stat()) != task.stamp:
            return Unobserved(Trouble.CHANGED)
        if not task.accepts_zero_tail and images.may_be_unfinished(content):
            return Unobserved(Trouble.ZERO_TAIL)
        digest = images.digest_of(content)
        image = images.decode(content)
        del content
        estimate = estimate_um_per_px(image) if task.estimates else task.estimated_um_per_px
        observations = observe(image, task.recipes, um_per_px=task.um_per_px, estimated_um_per_px=estimate)
        if task.estimates and any(DOUBTFUL.intersection(observation.flags) for observation in observations):
            estimate = None
        return Observed(digest, tuple(observation.to_bytes() for observation in observations), estimate)
    except (FileNotFoundError, NotADirectoryError):
        return Unobserved(Trouble.MISSING)
    except OSError as error:
        return Unobserved(Trouble.NOT_OPENED, f"the file cannot be read: {error.strerror}")
    except images.UnreadableImage as error:
        return Unobserved(Trouble.UNREADABLE, str(error), digest)
    except UserError as error:
        return Unobserved(Trouble.NOT_MEASURABLE, str(error), digest)
    except Exception as error:  # the frame fails, and the run goes on
        return Unobserved(Trouble.NOT_MEASURABLE, f"the analysis failed: {error!r}", digest)


def warm_up(recipes: tuple[Recipe, ...]) -> None:
    """Load the model, so that a broken installation shows before any frame is blamed for it."""
    observe(np.random.default_rng(0).random((64, 64)), recipes, um_per_px=1.0)
