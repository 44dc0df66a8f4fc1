"""How `--help` groups the commands, and their options."""

import click

COMMANDS_BY_JOB = {
    "Learn or teach PCA": "reconstruct grid gallery explain animate",
    "Other uses of PCA": "bands eigenimages denoise",
    "Compress images": "compress decompress compare info warm",
    "Keep a folder": "archive restore verify view",
}
OPTIONS_BY_JOB = {
    "Components": "-k --variance --patch --no-center",
    "Quality or size": "--quality --psnr --ssim --max-bytes --lossless --effort --tune --grain",
    "The picture": "--gray --size --region --strip --no-grain --salvage",
    "Output": "--output --format --width --errors --crops --codecs --force",
    "Folders": "--recursive --update --skip-if-larger --jobs",
    "Scientific data": "--max-error --relative-error --channel-axis --nodata",
    "General": "--max-pixels --json --quiet --help",
}


def list_commands(group: click.Group, formatter: click.HelpFormatter) -> None:
    width = max(map(len, group.commands))
    for job, names in COMMANDS_BY_JOB.items():
        with formatter.section(job):
            formatter.write_dl(
                [
                    (name.ljust(width), group.commands[name].short_help or "")
                    for name in names.split()
                ]
            )


class Command(click.Command):
    """An option that the table does not name is the command's own, and comes first."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        rows = {
            max(option.opts, key=len): row
            for option in self.get_params(ctx)
            if isinstance(option, click.Option) and (row := option.get_help_record(ctx))
        }
        width = max(len(flags) for flags, _ in rows.values())
        groups = {
            job: [rows.pop(flag) for flag in flags.split() if flag in rows]
            for job, flags in OPTIONS_BY_JOB.items()
        }
        for job, group in ({"Options": list(rows.values())} | groups).items():
            if group:
                with formatter.section(job):
                    formatter.write_dl([(flags.ljust(width), text) for flags, text in group])
