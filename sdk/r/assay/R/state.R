# Tells whether a task has left something in the user's variables, which the next must not find.

# The generator is put back instead, and the others are the method tables of S3 and S4.
variables_of <- function(envir) {
  names <- grep("^\\.(Random\\.seed$|__)", ls(envir, all.names = TRUE), value = TRUE, invert = TRUE)
  sapply(names, \(name) tryCatch(get(name, envir), error = \(error) NULL), simplify = FALSE)
}

# Gives each of the user's environments with its variables. R copies a value only when it changes.
take_state <- function() {
  state <- new.env()
  visit <- function(value) {
    if (is.function(value)) value <- environment(value)
    if (is.list(value)) for (each in Filter(is.recursive, unclass(value))) visit(each)
    if (!is.environment(value) || !is.null(state[[address <- format.default(value)]])) return()
    if (!identical(value, globalenv()) && (identical(value, emptyenv()) || identical(value, topenv(value)))) return()
    state[[address]] <- list(envir = value, variables = variables_of(value))
    visit(state[[address]]$variables)
    visit(parent.env(value))
  }
  visit(globalenv())
  list(environments = as.list(state), seed = globalenv()$.Random.seed)
}

# Puts the generator back, and says whether all else is as it was.
return_to <- function(state) {
  if (!is.null(state$seed)) {
    assign(".Random.seed", state$seed, globalenv())
  } else if (!is.null(globalenv()$.Random.seed)) {
    rm(".Random.seed", envir = globalenv())
  }
  all(vapply(state$environments, \(each) identical(variables_of(each$envir), each$variables), NA))
}
