"""The studies of a model as JSON. docs/models.md lists the keys."""

from typing import Any

from erasure.display.export.summary import summary
from erasure.display.text.layers import sweep_notes, sweep_sentence
from erasure.display.text.scrubbing import scrub_notes, scrub_sentence, scrub_warnings
from erasure.display.text.steering import steer_notes, steer_sentence, steer_warnings
from erasure.errors import with_flags
from erasure.metrics.measurements import Score
from erasure.studies.layers import LayerSweep
from erasure.studies.model_cost import CONTROL, ORIGINAL, SCRUBBED
from erasure.studies.scrub_report import ScrubReport
from erasure.studies.steering import SteerReport


def _score_entry(score: Score) -> dict[str, Any]:
    return {"score": score.value} | {n: getattr(score, n) for n in ("chance", "low", "high", "auc")}


def sweep_json(sweep: LayerSweep) -> dict[str, Any]:
    """Return a probe's scores at each layer of a model, as JSON data."""
    return {
        "model": sweep.encoder.model,
        "pooling": sweep.encoder.pooling,
        "prompt": sweep.encoder.prompt,
        "concept": sweep.concept.name,
        "metric": sweep.metric,
        "texts": len(sweep.states),
        "verdict": sweep_sentence(sweep),
        "layers": [{"layer": n, **_score_entry(s)} for n, s in enumerate(sweep.scores)],
        "warnings": [warning.as_json() for warning in sweep.warnings],
        "notes": list(map(with_flags, sweep_notes(sweep))),
    }


def scrub_json(report: ScrubReport) -> dict[str, Any]:
    """Return the results for a scrubbed model and its control, as JSON data."""
    assert report.scrubber is not None
    summaries = {version: summary(audit) for version, audit in report.audits.items()}

    def costs(version: str) -> dict[str, Any]:
        return {
            cost.key: {
                "before": cost.values[ORIGINAL],
                "after": cost.values[version],
                "interval": cost.intervals.get(version),
            }
            for cost in report.costs
        }

    def version_entry(version: str) -> dict[str, Any]:
        return {
            **{key: summaries[version][key] for key in ("status", "verdict", "concept", "task")},
            "model": costs(version),
            "layers": [{"layer": n, **_score_entry(s)} for n, s in report.curves[version].items()],
        }

    encoder = report.sweep.encoder
    return {
        "encoder": encoder.model,
        "kind": report.kind,
        "pooling": encoder.pooling,
        "prompt": encoder.prompt,
        "method": report.choice.method,
        "seed": report.sweep.question.seed,
        "positions": report.scrubber.positions,
        "ranks": {name: eraser.rank for name, eraser in report.scrubber.erasers.items()},
        "summary": scrub_sentence(report),
        "easiest_layer": report.easiest_layer,
        **version_entry(SCRUBBED),
        "control": version_entry(CONTROL),
        "next_word_gaps": report.contrast and report.contrast.gaps,
        "layers_before": [
            {"layer": n, **_score_entry(s)} for n, s in report.curves[ORIGINAL].items()
        ],
        "warnings": [warning.as_json() for warning in scrub_warnings(report)],
        "notes": [with_flags(note) for note in (*scrub_notes(report), *scrub_warnings(report))],
    }


def steer_json(report: SteerReport) -> dict[str, Any]:
    """Return the results of steering a model at each strength, as JSON data."""
    assert report.scrubber.steering
    curves = {
        version: [
            {
                "strength": at_strength.strength,
                "effect": at_strength.change(version)[1].effect,
                "log_odds_change": at_strength.log_odds_change(version),
                "perplexity": at_strength.change(version)[1].perplexity,
                "order_kept": at_strength.order_kept(version),
            }
            for at_strength in map(report.at, report.strengths)
        ]
        for version in report.curves
    }
    return {
        "encoder": report.sweep.encoder.model,
        "kind": report.kind,
        "target": report.target,
        "strength": report.strength,
        "modules": list(report.scrubber.steering.gaps),
        "summary": steer_sentence(report),
        "effect": report.effect or None,
        "moved": report.has_moved,
        "safe_strength": report.safe_strength,
        **curves,
        "warnings": [warning.as_json() for warning in steer_warnings(report)],
        "notes": [with_flags(note) for note in (*steer_notes(report), *steer_warnings(report))],
    }


def report_json(report: ScrubReport | SteerReport) -> dict[str, Any]:
    return scrub_json(report) if isinstance(report, ScrubReport) else steer_json(report)
