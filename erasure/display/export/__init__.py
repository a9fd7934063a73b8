"""Turn results into files and tables: reports, JSON, plots, code snippets and model cards."""
