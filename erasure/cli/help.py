"""A command's --help, with each option's explanation under it at the full width."""

from typing import Any

from typer.core import TyperCommand


class WideHelpCommand(TyperCommand):
    def format_options(self, context: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(context):
            if (record := parameter.get_help_record(context)) is None:  # it is hidden
                continue
            title = getattr(parameter, "rich_help_panel", None) or "Options"
            name = record[0]
            if parameter.param_type_name == "argument":
                title, name = "Arguments", str(parameter.metavar)
            sections.setdefault(title, []).append((name, getattr(parameter, "help", None) or ""))
        for title, entries in sections.items():
            with formatter.section(title):
                for name, explanation in entries:
                    formatter.write_text(name)
                    with formatter.indentation(), formatter.indentation():
                        formatter.write_text(explanation)
