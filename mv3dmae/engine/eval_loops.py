"""mmengine's evaluation loops, with each sample counted once and with probes."""

from typing import Any, ClassVar

import mmengine.runner
import torch
from mmengine.dist import broadcast
from mmengine.runner.loops import _parse_losses

from mv3dmae.evaluation.metrics import SampleMetric
from mv3dmae.registry import LOOPS

from .agreement_probe import AgreementProbe
from .data import build_loader, check_point_count
from .svm_probe import SVMProbe
from .voting_probe import VotingProbe
from .wrapping import takes_stacked_inputs, unwrap


class _Probing(mmengine.runner.BaseLoop):
    """Score the data loader with the evaluator's metrics, then run any probes.

    Args:
        runner, dataloader, evaluator: Filled in by the runner.
        fp16: Predict in mixed precision, whatever the config's `precision`.
        linear_svm: Arguments of `SVMProbe`; its data set is by default the loop's own.
        voting: Arguments of `VotingProbe`.
        teacher_agreement: Arguments of `AgreementProbe`.
    """

    stage: ClassVar[str]
    evaluator: Any
    run_iter: Any

    def __init__(
        self,
        runner: mmengine.runner.Runner,
        dataloader: dict[str, Any],
        evaluator: Any,
        *,
        fp16: bool = False,
        linear_svm: dict[str, Any] | None = None,
        voting: dict[str, Any] | None = None,
        teacher_agreement: dict[str, Any] | None = None,
    ) -> None:
        task, allow_fewer = unwrap(runner.model), runner.cfg.get("allow_fewer_points", False)
        loader = build_loader(dataloader, stack=takes_stacked_inputs(task))
        check_point_count(loader, allow_fewer=allow_fewer)
        super().__init__(runner, loader, evaluator, fp16)
        self.probes: list[SVMProbe | VotingProbe | AgreementProbe] = []
        if linear_svm is not None:
            options = {"dataset": dataloader["dataset"], **linear_svm}
            probe = SVMProbe(self.stage, runner.cfg.get("select_on_test", False), **options)
            if "dataset" in linear_svm:
                check_point_count(next(iter(probe.loaders.values())), allow_fewer=allow_fewer)
            self.probes.append(probe)
        if voting is not None:
            self.probes.append(VotingProbe(task, dataloader, **voting))
        if teacher_agreement is not None:
            self.probes.append(AgreementProbe(task, **teacher_agreement))

    def metric_names(self) -> list[str] | None:
        """Name what `run` returns; None if a metric from elsewhere does not say."""
        if not all(isinstance(metric, SampleMetric) for metric in self.evaluator.metrics):
            return None
        scorers = [*self.evaluator.metrics, *self.probes]
        return [name for scorer in scorers for name in scorer.metric_names()]

    @torch.no_grad()
    def run(self) -> dict[str, float]:
        runner, stage = self.runner, self.stage
        runner.call_hook(f"before_{stage}")
        runner.call_hook(f"before_{stage}_epoch")
        task = unwrap(runner.model.eval())
        for buffer in task.buffers():
            # Unsynchronised batch statistics differ by rank, and rank 0's are the ones saved.
            if buffer.is_floating_point():
                broadcast(buffer)
        vars(self)[f"{stage}_loss"].clear()
        for idx, batch in enumerate(self.dataloader if self.evaluator.metrics else ()):
            self.run_iter(idx, batch)
        metrics = self.evaluator.evaluate(len(self.dataloader.dataset))
        if losses := vars(self)[f"{stage}_loss"]:  # A model may add them to its predictions.
            metrics |= _parse_losses(losses, stage)
        for probe in self.probes:
            metrics |= probe.run(task)
        runner.call_hook(f"after_{stage}_epoch", metrics=metrics)
        runner.call_hook(f"after_{stage}")
        return metrics


@LOOPS.register_module()
class ValLoop(_Probing, mmengine.runner.ValLoop):
    """Validation; the SVM never sees the test split."""

    stage = "val"


@LOOPS.register_module()
class TestLoop(_Probing, mmengine.runner.TestLoop):
    """The final figures."""

    stage = "test"
