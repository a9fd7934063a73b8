"""Run the benchmarks and print their table. Exit with status 1 if a target is missed.

python -m benchmarks [NAME ...]
"""

import sys

from benchmarks import (
    app,
    audit,
    batches,
    classroom,
    command_line,
    explorer,
    gains,
    images,
    methods,
    models,
    nonlinear,
    probes,
    reading,
    repainting,
    scanning,
    watching,
    words,
)

BENCHMARKS = {
    benchmark.__name__: benchmark
    for benchmark in (
        methods.passes,
        methods.classes,
        methods.growth,
        methods.memory,
        methods.solvers,
        methods.leace,
        images.pixels,
        probes.probes,
        nonlinear.nonlinear_glove,
        nonlinear.nonlinear_tasks,
        repainting.moved_faces,
        repainting.repainted_photographs,
        repainting.repainting_speed,
        repainting.loosely_cropped_photographs,
        repainting.dark_faces,
        nonlinear.nonlinear_speed,
        nonlinear.nonlinear_growth,
        models.scrubbed_gender,
        models.scrubbing_speed,
        models.other_concepts,
        models.steered_gender,
        models.steered_concepts,
        audit.whole_run,
        audit.whole_comparison,
        audit.panel_memory,
        audit.panel_strength,
        gains.shortcut,
        gains.batches,
        batches.batch_removal,
        gains.quiet_directions,
        scanning.scan_costs,
        scanning.false_flags,
        explorer.explorer,
        app.cold_start,
        app.verdicts,
        watching.watched_games,
        app.changes,
        app.large,
        classroom.visitors,
        classroom.runs,
        classroom.closed_tab,
        command_line.streams,
        command_line.many_classes,
        command_line.site,
        command_line.help_imports,
        reading.large_csv,
        words.word_vectors,
        words.neighbours,
        images.photographs,
    )
}


def main(names: list[str]) -> int:
    if unknown := set(names) - set(BENCHMARKS):
        sys.exit(f"No benchmark is called {unknown.pop()}. Choose from {', '.join(BENCHMARKS)}.")
    print("| What | Measured | Target |\n| --- | --- | --- |")
    missed = 0
    for name in names or BENCHMARKS:
        for figure in BENCHMARKS[name]():
            missed += not figure.met
            target = figure.target if figure.met else f"{figure.target}: **missed**"
            print(f"| {figure.name} | {figure.measured} | {target} |", flush=True)
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
