"""The training and evaluation loops."""

from typing import TYPE_CHECKING, Any, ClassVar

import torch
from mmengine.dist import broadcast, get_rank
from mmengine.runner import BaseLoop, EpochBasedTrainLoop
from torch import nn

from mv3dmae.registry import LOOPS

from .agreement_probe import AgreementProbe
from .data import build_loader, mix_seed
from .environment import current_device
from .step_figures import StepFigures
from .svm_probe import SVMProbe
from .voting_probe import VotingProbe

if TYPE_CHECKING:
    from .runner import Runner


@LOOPS.register_module()
class TrainLoop(EpochBasedTrainLoop):
    """Training by epochs that can continue from any optimiser step.

    Args:
        runner, dataloader: Filled in by the runner.
        max_epochs: Length of the run.
        val_begin: First epoch to validate; 0 also validates before training.
        val_interval: Epochs between validations. The last epoch is always validated.
    """

    def __init__(
        self,
        runner: "Runner",
        dataloader: dict[str, Any],
        *,
        max_epochs: int,
        val_begin: int = 1,
        val_interval: int = 1,
    ) -> None:
        loader = build_loader(dataloader, train_seed=runner.seed, accumulate=runner.accumulate)
        runner.check_point_count(loader)
        super().__init__(runner, loader, max_epochs, val_begin, val_interval)
        self.batches: Any = loader.batch_sampler
        # On a GPU a step's figures are read once the next is queued, so that it never runs dry.
        self.lag = int(current_device().type == "cuda")
        self.unread: list[StepFigures] = []
        self.figures: dict[str, float] = {}

    def continue_from(self, step: int, seed: int) -> None:
        """Move to just after `step` steps of the run that had this `seed`."""
        self._iter, self._epoch = step, step // len(self.batches)
        self.batches.seed = self.runner._seed = seed

    def validates_after(self, epoch: int) -> bool:
        due = epoch >= self.val_begin and epoch % self.val_interval == 0
        return self.runner.val_loop is not None and (due or epoch == self.max_epochs)

    def run(self) -> nn.Module:
        self.runner.call_hook("before_train")
        while True:
            # First in the loop, so that a resume makes up for a validation that was cut short.
            if self.iter % len(self.batches) == 0 and self.validates_after(self.epoch):
                self.runner.val_loop.run()
            if self.epoch >= self.max_epochs or self.stop_training:
                break
            self.run_epoch()
        self.runner.call_hook("after_train")
        return self.runner.model

    def run_epoch(self) -> None:
        self.batches.epoch, self.batches.skip = self.epoch, self.iter % len(self.batches)
        self.runner.call_hook("before_train_epoch")
        self.runner.model.train()
        for idx, batch in enumerate(self.dataloader, self.batches.skip):
            self.run_iter(idx, batch)
        self.runner.call_hook("after_train_epoch")
        self._epoch += 1

    def run_iter(self, idx: int, data_batch: Any) -> None:
        self.runner.call_hook("before_train_iter", batch_idx=idx, data_batch=data_batch)
        torch.manual_seed(mix_seed(self.runner.seed, self.iter, get_rank()))
        outputs = self.runner.model.train_step(data_batch, optim_wrapper=self.runner.optim_wrapper)
        outputs |= getattr(self.runner.optim_wrapper, "figures", {})
        names = ", ".join(str(sample.get("name")) for sample in data_batch["data_samples"])
        place = f"step {self.iter + 1} (epoch {self.epoch + 1}; shapes {names})"
        self.unread.append(StepFigures(outputs, place))
        while len(self.unread) > (self.lag if idx + 1 < len(self.batches) else 0):
            self.figures = self.unread.pop(0).read()
        self.runner.call_hook(
            "after_train_iter", batch_idx=idx, data_batch=data_batch, outputs=self.figures
        )
        self._iter += 1


class EvalLoop(BaseLoop):
    """Score the data loader with the evaluator's metrics, then run any probes.

    Args:
        runner, dataloader, evaluator: Filled in by the runner.
        linear_svm: Arguments of `SVMProbe`; its data set is by default the loop's own.
        voting: Arguments of `VotingProbe`.
        teacher_agreement: Arguments of `AgreementProbe`.
    """

    stage: ClassVar[str]

    def __init__(
        self,
        runner: "Runner",
        dataloader: dict[str, Any],
        evaluator: Any,
        *,
        linear_svm: dict[str, Any] | None = None,
        voting: dict[str, Any] | None = None,
        teacher_agreement: dict[str, Any] | None = None,
    ) -> None:
        loader = build_loader(dataloader)
        runner.check_point_count(loader)
        super().__init__(runner, loader)
        self.evaluator = runner.build_evaluator(evaluator)
        self.evaluator.dataset_meta = self.dataloader.dataset.metainfo
        self.probes: list[SVMProbe | VotingProbe | AgreementProbe] = []
        if linear_svm is not None:
            options = {"dataset": dataloader["dataset"], **linear_svm}
            select_on_test = runner.cfg.get("select_on_test", False)
            probe = SVMProbe(self.stage, select_on_test, **options)
            if "dataset" in linear_svm:
                runner.check_point_count(next(iter(probe.loaders.values())))
            self.probes.append(probe)
        if voting is not None:
            self.probes.append(VotingProbe(runner.task, dataloader, **voting))
        if teacher_agreement is not None:
            self.probes.append(AgreementProbe(runner.task, **teacher_agreement))

    def metric_names(self) -> list[str] | None:
        """Name what `run` returns; None if a metric from elsewhere does not say."""
        scorers = [*self.evaluator.metrics, *self.probes]
        if not all(hasattr(scorer, "metric_names") for scorer in scorers):
            return None
        return [name for scorer in scorers for name in scorer.metric_names()]

    @torch.no_grad()
    def run(self) -> dict[str, float]:
        runner, stage = self.runner, self.stage
        runner.call_hook(f"before_{stage}")
        runner.call_hook(f"before_{stage}_epoch")
        runner.model.eval()
        for buffer in runner.task.buffers():
            # Unsynchronised batch statistics differ by rank, and rank 0's are the ones saved.
            if buffer.is_floating_point():
                broadcast(buffer)
        for idx, batch in enumerate(self.dataloader if self.evaluator.metrics else ()):
            runner.call_hook(f"before_{stage}_iter", batch_idx=idx, data_batch=batch)
            outputs = runner.task.val_step(batch)
            self.evaluator.process(outputs, batch)
            runner.call_hook(
                f"after_{stage}_iter", batch_idx=idx, data_batch=batch, outputs=outputs
            )
        metrics = self.evaluator.evaluate(len(self.dataloader.dataset))
        for probe in self.probes:
            metrics |= probe.run(runner.task)
        runner.call_hook(f"after_{stage}_epoch", metrics=metrics)
        runner.call_hook(f"after_{stage}")
        return metrics


@LOOPS.register_module()
class ValLoop(EvalLoop):
    """Validation; the SVM never sees the test split."""

    stage = "val"


@LOOPS.register_module()
class TestLoop(EvalLoop):
    """The final figures."""

    stage = "test"
