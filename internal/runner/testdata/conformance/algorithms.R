# The functions of the conformance suite, in R.
library(assay)

everything <- list(
  flag = "bool", small = "int8", wide = "int64", unsigned = "uint32", single = "float32", number = "float64",
  z = "complex128", text = "string", blob = "bytes", fixed = "int32[2,3]", grid = "float32[...]",
  maybe = "optional<int64>", names = "list<string>", parts = "list<record{name: string, box: float64[?]}>"
)

echo <- algorithm(function(x) x, list(x = everything), everything)

corner <- algorithm(function(x) x[1, 3], list(x = "float64[...]"), "float64")

scale <- algorithm(
  function(x, offset = NA, by = 2, times = 1L, sign = c("plus", "minus")) {
    (if (match.arg(sign) == "plus") 1 else -1) * x * by * times + if (is.na(offset)) 0 else offset
  },
  inputs = list(x = "float64", offset = "optional<float64>"), output = "float64",
  params = list(by = param(low = 0.5, high = 8, log = TRUE))
)

sizes <- algorithm(function(x) x + 100 * length(x), list(x = batch("float64")), batch("float64"), batch_size = 2)

words <- algorithm(function(text) strsplit(text, " ")[[1]], list(text = "string"), yields("string"))

fit <- algorithm(function(x) lm(x[, 2] ~ 1), list(x = many("float64[?]")), "opaque")

centred <- algorithm(
  function(x, centre) x - round(coef(centre)[[1]], 6),
  list(x = batch("float64"), centre = "opaque"), batch("float64")
)

summarise <- analyzer(
  function(x) list(count = length(x), last = tail(x, 1), curve = chart(series(0:1, c(length(x), NaN)), title = "Lengths")),
  list(x = many("string")), list(count = "int64", last = "string", curve = "plot")
)

extremes <- analyzer(function(x) c(least = min(x), most = max(x)), list(x = many("float64")))

draw <- algorithm(function(x) x + runif(1), list(x = "int64"), "float64", seeded = TRUE)

text_of <- function(path) readChar(path, 100)

stamp <- algorithm(
  function(file, weights) {
    cat(basename(file), text_of(file), basename(weights), text_of(weights), file = out <- tempfile(fileext = ".txt"))
    out
  },
  list(file = "file"), "file", params = list(weights = "file")
)

earlier <- character()
scribble <- algorithm(
  function(file) {
    seen <- paste(c(list.files(dirname(file), all.files = TRUE, no.. = TRUE), text_of(file), sum(file.exists(earlier))), collapse = " ")
    earlier <<- c(earlier, file)
    for (path in c(file, file.path(dirname(file), ".beside"))) cat("scribble", file = path)
    seen
  },
  list(file = "file"), "string"
)

spoiled <- function(path, how) {
  seen <- paste(basename(path), text_of(path))
  if (how == 1) cat("x", file = path) else if (how == 2) unlink(path)
  seen
}

spoil <- algorithm(function(how, model) spoiled(model, how), list(how = "int64", model = "file"), "string")

spoil_all <- algorithm(
  function(how, members) paste(sapply(members, spoiled, how), collapse = " "),
  list(how = "int64", members = many("file")), "string"
)

peek <- algorithm(function(path) text_of(path), list(path = "string"), "string")

divide <- function(x) {
  if (x == 0) stop("nothing to divide by")
  1 / x
}

inverse <- algorithm(function(x) {
  writeLines(paste("at", x))
  divide(x)
}, list(x = "int64"), "float64")

inverses <- algorithm(function(x) sapply(x, divide), list(x = batch("int64")), batch("float64"))

countdown <- algorithm(function(x) sapply(c(x, x - 1), divide), list(x = "int64"), yields("float64"))

short <- algorithm(function(x) x[-1], list(x = batch("int64")), batch("int64"))

fragile <- algorithm(function(x) if (x == 7) quit(status = 7) else x, list(x = "int64"), "int64")

train <- algorithm(function(x) {
  state <- file.path(checkpoint(), "state")
  if (file.exists(state)) return(readLines(state))
  log_point(1, loss = 0.5)
  writeLines("committed", state)
  commit()
  writeLines("lost", state)
  quit(status = x)
}, list(x = "int64"), "string", checkpoint = TRUE)

marked <- algorithm(function(x) x, list(x = "int64"), "int64", version = 3, repeatable = FALSE)
