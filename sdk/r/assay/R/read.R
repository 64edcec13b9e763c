# Turns columns into R values.

# Gives a function that gives the next buffer each time.
buffer_queue <- function(buffers) {
  taken <- 0
  function() buffers[[taken <<- taken + 1]]
}

# Takes a column's buffers at once, and gives a function that decodes one row.
column_reader <- function(tree, take) {
  switch(tree$kind,
    string = mapped(run_reader(take), text_from),
    bytes = run_reader(take),
    opaque = mapped(run_reader(take), unserialize),
    file = file_reader(take),
    image = ,
    array = array_reader(tree, take),
    list = ,
    optional = nested_reader(tree, take),
    record = {
      fields <- lapply(tree$fields, column_reader, take)
      names(fields) <- field_names(tree)
      function(row) lapply(fields, \(field) field(row))
    },
    {
      values <- numbers_from(take(), tree$kind)
      function(row) exact(values[[row]], tree$kind)
    }
  )
}

mapped <- function(read, change) {
  force(read)
  function(row) change(read(row))
}

span_reader <- function(take) {
  offsets <- numbers_from(take(), "int64")
  function(row) seq.int(offsets[[row]] + 1, length.out = offsets[[row + 1]] - offsets[[row]])
}

run_reader <- function(take, kind = NULL) {
  span <- span_reader(take)
  data <- if (is.null(kind)) take() else numbers_from(take(), kind)
  function(row) data[span(row)]
}

exact <- function(values, kind) {
  if (endsWith(kind, "int64") && any(abs(values) >= 2^53) || kind == "int32" && anyNA(values)) {
    refuse("an integer is too large for R to hold exactly", "give it as a string")
  }
  values
}

has_files <- function(tree) tree$kind == "file" || any(vapply(c(tree$fields, if (!is.null(tree$elem)) list(tree$elem)), has_files, NA))

file_reader <- function(take) {
  suffix <- run_reader(take)
  content <- run_reader(take)
  function(row) {
    force(row)
    worker$place_file(rawToChar(suffix(row)), \() content(row))
  }
}

# Columns have the last axis varying fastest, and R the first.
shaped <- function(values, shape) if (length(shape) > 1) aperm(array(values, rev(shape))) else values

array_reader <- function(tree, take) {
  kind <- tree$elem$kind
  if (is_fixed(tree)) {
    values <- numbers_from(take(), kind)
    sizes <- unlist(tree$shape)
    count <- prod(sizes)
    return(function(row) shaped(exact(values[(row - 1) * count + seq_len(count)], kind), sizes))
  }
  kinds <- if (is.null(kind)) names(kind_sizes)[as.integer(take())]
  shape <- run_reader(take, "int32")
  data <- run_reader(take, kind)
  function(row) {
    values <- if (is.null(kind)) numbers_from(data(row), kinds[[row]]) else data(row)
    shaped(exact(values, kind %||% kinds[[row]]), shape(row))
  }
}

nested_reader <- function(tree, take) {
  span <- span_reader(take)
  elem <- column_reader(tree$elem, take)
  if (tree$kind == "optional") {
    absent <- if (is_scalar(tree)) stack_values(list(), tree)[NA_integer_]
    function(row) if (length(at <- span(row))) elem(at) else absent
  } else if (is_scalar(tree$elem) || tree$elem$kind == "record") {
    function(row) stack_values(lapply(span(row), elem), tree$elem)
  } else {
    function(row) lapply(span(row), elem)
  }
}

# Several values as R likes them: a vector, a matrix with a row for each, a data frame, or else a list.
stack_values <- function(values, tree) {
  if (is_scalar(tree)) {
    kind <- (tree$elem %||% tree)$kind
    c(if (kind %in% names(kind_sizes)) numbers_from(raw(), kind) else character(), unlist(values))
  } else if (tree$kind == "record") {
    columns <- lapply(tree$fields, \(field) stack_values(lapply(values, `[[`, field$name), field))
    structure(columns, names = field_names(tree), class = "data.frame", row.names = .set_row_names(length(values)))
  } else if (tree$kind %in% c("array", "image") && length(shape <- unique(lapply(values, shape_of))) == 1) {
    rank <- length(shape[[1]])
    aperm(array(unlist(values), c(shape[[1]], length(values))), c(rank + 1, seq_len(rank)))
  } else {
    values
  }
}

shape_of <- function(value) dim(value) %||% length(value)

# Gives the number of values in a spool, and a function that decodes one.
read_spool <- function(path, tree) {
  from <- file(path, "rb")
  on.exit(close(from))
  pages <- list()
  firsts <- 1
  while (!is.null(page <- read_frame(from))) {
    pages <- c(pages, column_reader(tree, buffer_queue(page$buffers)))
    firsts <- c(firsts, firsts[[length(firsts)]] + page$header$rows)
  }
  list(path = path, count = max(firsts) - 1, at = function(row) {
    page <- sum(firsts <= row)
    pages[[page]](row - firsts[[page]] + 1)
  })
}
