# What users write. An algorithm stays an ordinary function, with a mark that says its formats.

algorithm <- function(f, inputs = list(), output, params = list(), seeded = FALSE,
                      checkpoint = FALSE, repeatable = TRUE, version = "", batch_size = 1024) {
  stopifnot(is.function(f), batch_size >= 1)
  if (missing(output)) refuse("an algorithm must say what it returns", 'add output = "float64", say')
  attr(f, "assay") <- list(
    inputs = as.list(inputs), output = output, params = params, analyzer = FALSE, seeded = seeded,
    checkpoint = checkpoint, repeatable = repeatable, version = version, batch_size = batch_size
  )
  f
}

analyzer <- function(f, inputs, output = "scalars", ...) {
  f <- algorithm(f, inputs, output, ...)
  attr(f, "assay")$analyzer <- TRUE
  f
}

many <- function(format) structure(list(format), class = "assay_many")

batch <- function(format) structure(list(format), class = "assay_batch")

yields <- function(format) structure(list(format), class = "assay_yields")

param <- function(format = NULL, low = NULL, high = NULL, log = FALSE, choices = NULL) {
  list(format = format, low = low, high = high, log = log, choices = choices)
}

series <- function(x, y, name = "", kind = "line") {
  stopifnot(length(x) == length(y))
  list(name = name, kind = kind, x = I(as.numeric(x)), y = I(as.numeric(y)))
}

chart <- function(..., title = "", x = "", y = "", x_scale = "linear", y_scale = "linear") {
  list(json = to_json(list(
    title = title, x = list(label = x, scale = x_scale), y = list(label = y, scale = y_scale),
    series = unname(list(...))
  )))
}

# The state of this process as a worker. It is empty in a user's own session.
worker <- new.env()

checkpoint <- function() {
  if (is.null(worker$checkpoint)) dir.create(worker$checkpoint <- tempfile())
  worker$checkpoint
}

commit <- function() {
  if (isTRUE(worker$kept) && in_call()) {
    send(list(commit = TRUE))
    receive()
  }
  invisible()
}

log_point <- function(step, ...) {
  point <- Filter(is.finite, lapply(list(step = step, ...), as.numeric))
  if (in_call() && is.finite(step)) send(list(point = point))
  invisible()
}

# A forked child must leave the pipes alone.
in_call <- function() identical(worker$calling, Sys.getpid())

refuse <- function(message, hint = "") {
  stop(structure(list(message = message, hint = hint), class = c("assay_refusal", "error", "condition")))
}

`%||%` <- function(value, otherwise) if (is.null(value)) otherwise else value
