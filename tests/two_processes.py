"""Run by test_training.py in two processes: trains, and notes what each process saw."""

import sys
from pathlib import Path

import torch
from fastai.callback.core import Callback
from fastai.torch_core import defaults

from inbdr_nb.train.hardware import rank
from inbdr_nb.train.recipe import Recipe, quick
from inbdr_nb.train.run import train_model

seen = {}


class Spy(Callback):
    order = 100

    def before_train(self):
        seen.update(slots=[], steps=0)

    def after_pred(self):
        if self.training and isinstance(targets := self.yb[0], list):
            seen["slots"] += [target.slot for target in targets]
            seen["steps"] += sum(target.step > 0 for target in targets)

    def after_train(self):
        seen["walks"] = sorted(self.dls.train.dataset.__dict__.get("walks", {}))
        seen["weights"] = torch.cat([w.detach().flatten() for w in self.model.parameters()])


if __name__ == "__main__":
    out = Path(sys.argv[1])
    defaults.callbacks.append(Spy)
    recipe = quick(Recipe(pretrained=False)).changed(walk="checked")  # No walk restarts.
    model = train_model(out / "model", recipe=recipe, device="cpu")
    torch.save(seen | {"name": model.name}, out / f"{rank()}.pt")
