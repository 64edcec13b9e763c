# Reports an error in the user's code.

# Gives list(value = ) or list(failure = ).
attempt <- function(work) {
  trace <- ""
  tryCatch(
    withCallingHandlers(list(value = work), error = \(error) trace <<- users_traceback(sys.calls())),
    error = \(error) list(failure = describe_failure(error, trace))
  )
}

describe_failure <- function(error, trace) {
  message <- substr(iconv(paste(conditionMessage(error), collapse = " "), "UTF-8", "UTF-8", "byte"), 1, 2000)
  if (inherits(error, "assay_refusal")) return(list(message = message, hint = error$hint, traceback = trace))
  lacked <- if (grepl("https?://|resolve host|socket", message)) {
    "network"
  } else if (grepl("cannot open|No such file|does not exist|Permission denied", message)) {
    "file"
  }
  list(message = message, traceback = trace, lacked = lacked)
}

# Only the user's files are parsed with their positions, so the calls that have one are theirs.
users_traceback <- function(calls) {
  places <- Filter(Negate(is.null), lapply(calls, attr, "srcref"))
  lines <- vapply(utils::tail(places, 40), function(place) {
    sprintf("%s:%d\n    %s", attr(place, "srcfile")$filename, place[[1]], as.character(place)[[1]])
  }, "")
  paste(rle(lines)$values, collapse = "\n")
}
