import assay


# Two functions, since two blocks of one recipe would share their values.
@assay.algorithm
def first(image: assay.Image) -> assay.Image:
    return image


@assay.algorithm
def second(passed: assay.Image) -> assay.Image:
    return passed[:]
