# Says what a function reaches. Reach goes by names, so it errs towards covering too much.

assignments <- c("<-", "=", "<<-")
loaders <- c("library", "require", "requireNamespace", "loadNamespace")
settings <- c(
  loaders, "options", "set.seed", "RNGkind", "Sys.setenv", "Sys.setlocale", "attach", "registerS3method",
  ".S3method", "setClass", "setRefClass", "setGeneric", "setMethod"
)
# With these, code can reach a name that it does not spell.
lookups <- c("get", "get0", "mget", "exists", "eval", "evalq", "ls", "globalenv", ".GlobalEnv", "getS3method", "as.formula")

head_of <- function(call) if (is.call(call)) sub(".*::", "", deparse(call[[1]])[[1]]) else ""

# Whether a top-level statement matters beyond the values that it leaves in variables.
has_effect <- function(statement) {
  head <- head_of(statement)
  if (head %in% assignments) {
    return(!head_of(statement[[3]]) %in% c("function", "algorithm", "analyzer") && any(all.names(statement) %in% settings))
  }
  only_as_script <- head == "if" && length(statement) == 3 &&
    deparse1(statement[[2]]) %in% c("interactive()", "sys.nframe() == 0", "sys.nframe() == 0L")
  !head %in% c("", "print", "cat", "message", "source") && !only_as_script
}

code_text <- function(code) {
  lines <- deparse(code, 500, control = c("keepNA", "keepInteger", "niceNames", "digits17"))
  paste(trimws(lines), collapse = "\n")
}

# Gives the recipe's lines for the code, and the names of the packages that it uses.
reach <- function(name) {
  found <- list2env(list(lines = list(), seen = character(), words = character(), packages = .packages()))
  note(found, "function", canonical(get(name, globalenv()), found))
  for (effect in worker$effects) note(found, "top level", canonical_code(effect[[1]], effect[[2]], found))
  repeat {
    before <- length(found$seen)
    globals <- ls(globalenv(), all.names = TRUE)
    everything <- any(found$words %in% lookups)
    for (each in setdiff(globals, ".Random.seed")) {
      if (everything && !startsWith(each, ".__") || is_method(each, found$words)) reach_binding(each, globalenv(), found)
    }
    if (length(found$seen) == before) break
  }
  labels <- sort(names(found$lines), method = "radix")
  list(code = lapply(labels, \(label) c(label, found$lines[[label]])), packages = unique(found$packages))
}

# Any generic may be called by a package on the function's behalf, so all S3 methods count.
is_method <- function(name, words) {
  dots <- gregexpr(".", name, fixed = TRUE)[[1]]
  if (all(dots <= 1)) return(FALSE)
  generics <- substring(name, 1, dots[dots > 1] - 1)
  classes <- substring(name, dots[dots > 1] + 1)
  is.function(get(name, globalenv())) &&
    (any(c(generics, classes) %in% words) || any(vapply(generics, exists, NA, globalenv(), mode = "function")))
}

note <- function(found, label, value) {
  text <- if (utils::object.size(value) > 2^16 || is.list(value)) {
    saveRDS(value, path <- tempfile(), version = 2, compress = FALSE)
    on.exit(unlink(path))
    sha256(path)
  } else if (inherits(value, "assay_code")) {
    unclass(value)
  } else {
    paste(typeof(value), code_text(value))
  }
  found$lines[[label]] <- paste(c(found$lines[[label]], text), collapse = "\n")
}

first_visit <- function(found, ...) {
  key <- paste(...)
  !key %in% found$seen && length(found$seen <- c(found$seen, key))
}

reach_binding <- function(name, envir, found) {
  if (first_visit(found, format.default(envir), name)) {
    value <- tryCatch(if (name == "...") eval(quote(list(...)), envir) else get(name, envir), error = \(error) "missing")
    note(found, paste("code", name), canonical(value, found))
  }
}

# A value without what varies between processes or with the layout of the code.
canonical <- function(value, found) {
  kept <- attributes(value)
  kept <- kept[setdiff(names(kept), c("srcref", "srcfile", "wholeSrcref", "assay", ".internal.selfref"))]
  bare <- switch(typeof(value),
    closure = canonical_function(value, found),
    environment = canonical_environment(value, found),
    language = ,
    symbol = canonical_code(value, environment(value) %||% globalenv(), found),
    expression = ,
    pairlist = ,
    list = lapply(`attributes<-`(as.list(unclass(value)), NULL), \(each) if (!missing(each)) canonical(each, found)),
    builtin = ,
    special = code_text(value),
    if (is.atomic(value) || is.null(value)) `attributes<-`(value, NULL) else typeof(value)
  )
  if (is.character(bare) && length(bare) <= 1000) reach_names(bare, globalenv(), found)
  if (length(kept)) list(bare, lapply(kept, canonical, found)) else bare
}

canonical_function <- function(f, found) {
  code <- call("function", formals(f), body(f))
  if (!isNamespace(environment(f))) return(canonical_code(code, environment(f), found, names(formals(f))))
  paste(canonical_environment(environment(f), found), code_text(code))
}

canonical_environment <- function(envir, found) {
  if (isNamespace(envir)) found$packages <- c(found$packages, getNamespaceName(envir))
  if (identical(envir, emptyenv()) || identical(envir, topenv(envir))) return(environmentName(envir))
  if (!first_visit(found, format.default(envir))) return(match(format.default(envir), found$seen))
  members <- sort(ls(envir, all.names = TRUE), method = "radix")
  for (name in members) reach_binding(name, envir, found)
  list(members, canonical_environment(parent.env(envir), found))
}

canonical_code <- function(code, envir, found, arguments = character()) {
  reach_names(words_in(code, found), envir, found, arguments)
  structure(code_text(code), class = "assay_code")
}

# The names and strings in some code. It also notes the packages that the code names.
words_in <- function(code, found) {
  if (is.symbol(code) || is.character(code)) return(as.character(code))
  if (!is.call(code) && !is.pairlist(code)) return(character())
  head <- if (is.call(code) && is.symbol(code[[1]])) as.character(code[[1]]) else head_of(code)
  parts <- as.list(code)
  words <- unlist(lapply(parts, \(part) if (!missing(part)) words_in(part, found)), use.names = FALSE)
  if (head %in% c("::", ":::", loaders) && length(parts) > 1 && !is.call(parts[[2]])) {
    found$packages <- c(found$packages, as.character(parts[[2]]))
  }
  if (head %in% assignments && is.call(parts[[2]])) words <- c(words, paste0(all.names(parts[[2]]), "<-"))
  spelled <- \(f) is.character(f) || is.symbol(f) && exists(as.character(f), globalenv(), mode = "function")
  if (head %in% c("do.call", "match.fun") && length(parts) > 1 && !spelled(parts[[2]])) words <- c(words, "get")
  words
}

# Reaches each binding of these names from envir up to the global one. An argument hides a
# variable, but not a function.
reach_names <- function(words, envir, found, arguments = character()) {
  words <- unique(words[!is.na(words) & nzchar(words) & nchar(words, "bytes") < 256])
  found$words <- union(found$words, words)
  while (!identical(envir, emptyenv())) {
    if (isNamespace(envir)) return(canonical_environment(envir, found))
    for (name in intersect(words, ls(envir, all.names = TRUE))) {
      if (!name %in% arguments || name != "..." && exists(name, envir, mode = "function", inherits = FALSE)) {
        reach_binding(name, envir, found)
      }
    }
    if (identical(envir, globalenv())) break
    envir <- parent.env(envir)
  }
}
