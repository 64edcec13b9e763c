# Turns R values into columns. Each is first frozen, which is where a misfit fails its own item.

misfit <- function(value, tree, why = sprintf("got %s of length %d", class(value)[[1]], length(value))) {
  refuse(sprintf("the result does not fit its format: %s where %s is declared", why, format_text(tree)))
}

freeze <- function(value, tree) {
  switch(tree$kind,
    string = {
      if (is.factor(value)) value <- as.character(value)
      if (!is.character(value) || length(value) != 1 || is.na(value) || !validUTF8(enc2utf8(value))) misfit(value, tree)
      charToRaw(enc2utf8(value))
    },
    bytes = if (is.raw(value)) as.vector(value) else misfit(value, tree),
    opaque = serialize(value, NULL, version = 2),
    file = freeze_file(value, tree),
    image = ,
    array = freeze_array(value, tree),
    optional = if (is_absent(value)) list() else list(freeze(value, tree$elem)),
    list = lapply(unstack_values(value, tree$elem), freeze, tree$elem),
    record = lapply(tree$fields, function(field) {
      if (!field$name %in% names(value) && field$kind != "optional") {
        misfit(value, tree, paste("got no field", field$name))
      }
      freeze(if (field$name %in% names(value)) value[[field$name]], field)
    }),
    if (length(value) == 1) freeze_numbers(value, tree$kind, tree) else misfit(value, tree)
  )
}

is_absent <- function(value) {
  is.null(value) || is.atomic(value) && length(value) == 1 && is.na(value) && !is.nan(value)
}

freeze_numbers <- function(values, kind, tree) {
  if (!(is.numeric(values) || is.logical(values) || is.complex(values) && startsWith(kind, "complex"))) {
    misfit(values, tree)
  }
  if (!startsWith(kind, "float") && !startsWith(kind, "complex")) {
    span <- if (kind == "bool") 2 else 256^kind_sizes[[kind]]
    least <- if (startsWith(kind, "int")) -span / 2 else 0
    wrong <- is.na(values) | values != round(values) | values < least | values >= least + span
    if (any(wrong)) misfit(values, tree, paste("got", values[wrong][[1]]))
  }
  as.vector(values)
}

freeze_file <- function(path, tree) {
  if (!is.character(path) || length(path) != 1 || !utils::file_test("-f", path)) {
    misfit(path, tree, "got no path of a file")
  }
  name <- tolower(basename(path))
  suffix <- regmatches(name, regexpr("(\\.\\w{1,5}\\.(gz|bz2|xz|zst)|\\.\\w{1,23})$", name, perl = TRUE))
  list(charToRaw(paste(suffix, collapse = "")), readBin(path, "raw", file.size(path)))
}

freeze_array <- function(value, tree) {
  if (is.data.frame(value)) value <- as.matrix(value)
  wanted <- unlist(tree$shape)
  # A product of matrices is a matrix, even where it has one row or column.
  shape <- shape_of(if (length(wanted) == 1) drop(value) else value)
  fits <- if (tree$kind == "image") length(shape) %in% 2:3 else length(wanted) %in% c(0, length(shape))
  if (!fits || any(wanted > 0 & wanted != shape)) misfit(value, tree, paste("got shape", paste(shape, collapse = " x ")))
  if (length(shape) > 1) value <- aperm(value)
  kind <- tree$elem$kind %||%
    switch(typeof(value), logical = "bool", raw = "uint8", integer = "int32", complex = "complex128", "float64")
  values <- freeze_numbers(if (is.raw(value)) as.integer(value) else value, kind, tree)
  list(match(kind, names(kind_sizes)), shape, if (is.null(tree$elem)) bytes_from(values, kind) else values)
}

# The reverse of stack_values.
unstack_values <- function(values, tree) {
  if (is.data.frame(values) && tree$kind == "record") {
    columns <- lapply(values, \(column) unstack_values(column, list(kind = "array")))
    lapply(seq_len(nrow(values)), \(row) lapply(columns, `[[`, row))
  } else if (identical(tree$label, "assay.scalar")) {
    if (length(names(values)) != length(values)) misfit(values, tree, "got numbers without names")
    Map(\(name, value) list(name = name, value = value), names(values), values)
  } else if (length(dim(values)) > 1 && tree$kind %in% c("array", "image")) {
    asplit(values, 1)
  } else {
    as.list(values)
  }
}

column_buffers <- function(frozen, tree) {
  part <- function(i) lapply(frozen, `[[`, i)
  switch(tree$kind,
    string = ,
    bytes = ,
    opaque = run_buffers(frozen),
    file = c(run_buffers(part(1)), run_buffers(part(2))),
    image = ,
    array = if (is_fixed(tree)) {
      column_buffers(part(3), tree$elem)
    } else {
      kinds <- if (is.null(tree$elem)) column_buffers(part(1), list(kind = "uint8"))
      c(kinds, run_buffers(part(2), "int32"), run_buffers(part(3), tree$elem$kind))
    },
    list = ,
    optional = c(offsets_buffer(frozen), column_buffers(unlist(frozen, FALSE, FALSE), tree$elem)),
    record = do.call(c, lapply(seq_along(tree$fields), \(i) column_buffers(part(i), tree$fields[[i]]))),
    list(bytes_from(unlist(frozen, use.names = FALSE), tree$kind))
  )
}

offsets_buffer <- function(runs) list(bytes_from(cumsum(c(0, lengths(runs, FALSE))), "int64"))

run_buffers <- function(runs, kind = NULL) {
  data <- unlist(runs, use.names = FALSE)
  c(offsets_buffer(runs), list(if (is.null(kind)) as.raw(data) else bytes_from(data, kind)))
}
