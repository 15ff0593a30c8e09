"""MJ-DINA on data simulated from its paper's tables: cogdiag beside JAGS."""

import argparse
from dataclasses import replace

import inputs
import ours
import rivals
from agreement import show_agreement
from cogdiag.numerics.threads import get_cpu_count
from measure import Run
from places import fresh_folder
from tables import on_cores, ratio, sampler_row, show

PAPER_CHAINS = 3
PAPER_ITERATIONS = 100_000


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--persons", type=int, nargs="+", default=[50, 200])
    parser.add_argument("--chains", type=int, default=4, help="on both sides")
    parser.add_argument("--seed", type=int, default=1, help="of both samplers")
    length = parser.add_mutually_exclusive_group()
    length.add_argument("--jags-seconds", type=float, default=600, help="for each size")
    length.add_argument("--jags-iterations", type=int, help="per chain, burn-in included")
    return parser.parse_args()


def paper_seconds(jags: Run, chains: int) -> float:
    """What the paper's run would take here, at the measured iterations per second and core."""
    core_seconds = jags.seconds("estimate") * min(chains, get_cpu_count())
    per_iteration = core_seconds / (chains * jags.summary["iterations"])
    return per_iteration * PAPER_CHAINS * PAPER_ITERATIONS / min(PAPER_CHAINS, get_cpu_count())


def paper_note(jags: Run, default: Run, chains: int) -> str:
    scaled = paper_seconds(jags, chains)
    return (
        f"JAGS made {jags.summary['iterations']:,} iterations per chain. At that rate the paper's "
        f"{PAPER_CHAINS} chains of {PAPER_ITERATIONS:,} would take {scaled:,.0f} s (scaled, not "
        f"run): {ratio(scaled, default.wall):.1f} times our whole default command, cold."
    )


def compare(persons: int, arguments: argparse.Namespace) -> None:
    folder = fresh_folder(f"mj-dina-{persons}")
    files = inputs.paper_assembly(persons, folder)
    shared = ["--chains", arguments.chains, "--seed", arguments.seed]
    cold, warm = ours.cold_and_warm(ours.fit("mj-dina", files, [*shared, "--published"]), folder)
    default = ours.command(["fit", "mj-dina", *files.arguments()], folder / "default")
    default = replace(default, name="cogdiag, default command, cold")

    length = (
        ["--iterations", arguments.jags_iterations]
        if arguments.jags_iterations
        else ["--seconds", arguments.jags_seconds]
    )
    jags = rivals.jags(files, shared).run(folder, length)

    notes = [
        "Estimation is warm-up or burn-in plus sampling. Ratios are against cogdiag cold. All "
        "rows fit the published form, except the default command, which also writes its report."
    ]
    if not (jags.failure or default.failure):
        notes.append(paper_note(jags, default, arguments.chains))
    rows = [sampler_row(each, cold) for each in (cold, warm, default, jags)]
    show(on_cores(f"`mj-dina` on {persons:,} × 17: {arguments.chains} chains"), rows, notes)
    show_agreement(cold, jags)


def main() -> None:
    arguments = parse_arguments()
    for persons in arguments.persons:
        compare(persons, arguments)


if __name__ == "__main__":
    main()
