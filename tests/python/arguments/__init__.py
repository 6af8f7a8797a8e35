"""Random arguments for each op of the table. Some are invalid on purpose."""

from arguments import basic, images, indexing, layers, optimizers, sampling

ARGUMENTS = {
    name: make
    for family in (basic, images, indexing, layers, optimizers, sampling)
    for name, make in family.ARGUMENTS.items()
}
