import graphlib

import grimp


def test_no_modules_import_each_other_in_a_circle():
    """Imports inside functions count. A package's own file may lend names to its modules."""
    graph = grimp.build_graph(
        "erasure", "pages", exclude_type_checking_imports=True, cache_dir=None
    )
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    order = list(graphlib.TopologicalSorter(imports).static_order())
    assert order.index("erasure.experiment.result") < order.index("erasure.experiment.report")
