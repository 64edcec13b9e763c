# Principal component analysis. Both `many` and `batch` arrive as a matrix with a row for each item.
library(assay)

axes_format <- list(centre = "float64[?]", rotation = "float64[?,?]")

principal_axes <- algorithm(
  function(x, count = 4L) {
    found <- prcomp(x, rank. = count)
    list(centre = found$center, rotation = found$rotation)
  },
  inputs = list(x = many("float64[?]")), output = axes_format,
  params = list(count = param(low = 1, high = 17))
)

project <- algorithm(
  function(x, axes) sweep(x, 2, axes$centre) %*% axes$rotation,
  inputs = list(x = batch("float64[?]"), axes = axes_format), output = batch("float64[?]")
)
