# Reads a function's inputs, parameters and output from its mark and its formals.

signature_of <- function(name) {
  f <- get0(name, globalenv(), inherits = FALSE)
  mark <- attr(f, "assay")
  if (is.null(f)) {
    known <- Filter(\(each) !is.null(attr(get(each, globalenv()), "assay")), ls(globalenv()))
    refuse(paste("there is no algorithm", name), paste("it has:", toString(known)))
  }
  if (is.null(mark)) refuse(paste(name, "is not an algorithm"), "wrap it in assay::algorithm()")
  arguments <- setdiff(names(formals(f)), "...")
  named <- c(names(mark$inputs), names(mark$params))
  if (length(named) != length(mark$inputs) + length(mark$params) || !all(named %in% arguments)) {
    refuse(
      paste("the inputs or params of", name, "are not all named after its arguments"),
      paste("its arguments are:", toString(arguments))
    )
  }
  batched <- vapply(mark$inputs, inherits, NA, "assay_batch")
  is_batch <- inherits(mark$output, "assay_batch")
  if (is_batch != any(batched) || inherits(mark$output, "assay_many")) {
    refuse(
      paste("the inputs and the output of", name, "do not agree"),
      "a batch function takes and returns assay::batch(); any other returns one value"
    )
  }
  if (is_batch && mark$seeded) {
    refuse(paste(name, "cannot be seeded for each item of a batch"), "take one item at a time")
  }
  output <- if (is_batch) mark$output[[1]] else mark$output
  is_generator <- inherits(output, "assay_yields")
  value <- parse_format(if (is_generator) output[[1]] else output)
  params <- setdiff(arguments, names(mark$inputs))
  list(
    mark = mark, batched = batched, is_batch = is_batch,
    output = if (is_generator) list(kind = "list", elem = value) else value,
    described = list(
      inputs = lapply(names(mark$inputs), \(each) describe_input(each, f)),
      params = lapply(params, \(each) describe_param(each, f)),
      output = format_text(value), yields = is_generator, batch = is_batch, analyzer = mark$analyzer,
      seeded = mark$seeded, checkpoint = mark$checkpoint, unrepeatable = !mark$repeatable,
      version = as.character(mark$version)
    )
  )
}

has_default <- function(name, f) !identical(formals(f)[[name]], quote(expr = ))

describe_input <- function(name, f) {
  format <- attr(f, "assay")$inputs[[name]]
  is_many <- inherits(format, "assay_many")
  is_batch <- inherits(format, "assay_batch")
  if (is_many || is_batch) format <- format[[1]]
  text <- if (!identical(format, "any")) format_text(parse_format(format))
  list(name = name, format = text, many = is_many, batch = is_batch, optional = has_default(name, f))
}

describe_param <- function(name, f) {
  declared <- attr(f, "assay")$params[[name]] %||% param()
  if (is.character(declared)) declared <- param(declared)
  default <- plain_default(name, f)
  if (is.character(default) && length(default) > 1 && "match.arg" %in% all.names(body(f))) {
    declared$choices <- default
    default <- default[[1]]
  }
  format <- declared[["format"]] %||% implied_format(default)
  tree <- if (!is.null(format)) parse_format(format)
  described <- list(
    name = name, format = if (!is.null(tree)) format_text(tree), optional = has_default(name, f),
    low = declared[["low"]], high = declared[["high"]], log = declared[["log"]],
    choices = if (length(declared$choices)) I(declared$choices)
  )
  if (!is.null(default)) described$default <- if (is_scalar(tree)) default else I(default)
  described
}

# A default that JSON can state. The function fills in any other, and its code is in the recipe.
plain_default <- function(name, f) {
  if (!has_default(name, f)) return(NULL)
  expression <- formals(f)[[name]]
  calls <- setdiff(all.names(expression), all.vars(expression))
  if (any(all.vars(expression) %in% names(formals(f))) || !all(calls %in% c("c", "-", "/", "^", ":", "("))) {
    return(NULL)
  }
  value <- tryCatch(eval(expression, environment(f)), error = \(error) NULL)
  plain <- !is.null(implied_format(value)) && is.null(attributes(value))
  if (plain && !anyNA(value) && !any(is.infinite(value))) value
}

implied_format <- function(value) {
  kind <- switch(typeof(value), logical = "bool", integer = "int64", double = "float64", character = "string")
  if (is.null(kind) || length(value) == 1) kind else paste0("list<", kind, ">")
}

# A parameter's value from its JSON, which has the infinities as strings.
param_value <- function(given, format) {
  if (is.null(given)) return(NULL)
  if (is.null(format)) return(jsonlite::parse_json(to_json(given), simplifyVector = TRUE))
  tree <- parse_format(format)
  while (!is.null(tree$elem)) tree <- tree$elem
  value <- param_value(given, NULL)
  if (tree$kind %in% names(kind_sizes)) storage.mode(value) <- typeof(numbers_from(raw(), tree$kind))
  value
}
