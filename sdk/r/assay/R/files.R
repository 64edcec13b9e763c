# Loads the user's code from the texts that the engine knows, and keeps undeclared files from it.
#
# The working folder holds links to the declared files and nothing else, so a relative path reaches
# nothing undeclared, in a sandbox or not. R's connections also refuse an absolute one.

system_folders <- c("/usr", "/bin", "/lib", "/etc", "/dev", "/proc", "/sys", "/nix/store", "/System")

inside <- function(path, folders) any(startsWith(paste0(path, "/"), paste0(folders, "/")))

undeclared <- function(path) {
  refuse(
    sprintf("the code reads %s, which is missing or not declared", path),
    sprintf('add `files: [%s]` to the block, or take it as a parameter of format "file"', path)
  )
}

check_readable <- function(path, mode) {
  if (!is.character(path) || length(path) != 1 || grepl("^(stdin|clipboard)?$|^(https?|ftps?)://", path)) return()
  local <- sub("^file://", "", path)
  if (!file.exists(local)) return(if (startsWith(mode, "r") && !inside(local, worker$own)) undeclared(path))
  local <- normalizePath(local)
  if (!inside(local, worker$own) && (inside(local, worker$root) || !inside(local, system_folders))) undeclared(path)
}

guard_connections <- function() {
  for (name in c("file", "gzfile", "bzfile", "xzfile")) {
    opener <- get(name, baseenv())
    body(opener) <- call("{", as.call(list(check_readable, quote(description), quote(open))), body(opener))
    unlockBinding(name, baseenv())
    assign(name, opener, baseenv())
  }
}

plain_file <- base::file

read_bytes <- function(path) {
  from <- plain_file(path, "rb")
  on.exit(close(from))
  readBin(from, "raw", file.size(path))
}

# Stands in for base::source. A relative path starts from the experiment's folder, or else from
# that of the file which is being loaded.
source_text <- function(file, local = FALSE, ...) {
  envir <- if (is.environment(local)) local else if (isTRUE(local)) parent.frame() else globalenv()
  if (!is.character(file) || is.null(worker$loading)) {
    if (is.character(file) && !file.exists(file)) {
      refuse(paste("the code sources", file, "while it runs"), "move source() to the top of the file, so that it counts in the key")
    }
    return(base::source(file, local = envir, ...))
  }
  paths <- if (startsWith(file, "/")) file else file.path(c(worker$root, dirname(worker$loading)), file)
  paths <- vapply(paths, clean_path, "")
  found <- if (length(worker$given)) paths %in% names(worker$given) else file.access(paths, 4) == 0
  if (!any(found)) undeclared(file)
  # A file that would come first, if it were made, decides the description too.
  worker$absent <- c(worker$absent, paths[seq_len(which.max(found) - 1)])
  run_file(paths[found][[1]], envir)
}

clean_path <- function(path) {
  repeat {
    shorter <- sub("/\\./|//|/(?!\\.\\./)[^/]+/\\.\\./", "/", path, perl = TRUE)
    if (shorter == path) return(path)
    path <- shorter
  }
}

run_file <- function(path, envir) {
  outer <- worker$loading
  on.exit(worker$loading <- outer)
  worker$loading <- path
  given <- worker$given[[path]]
  worker$texts[[path]] <- if (is.null(given)) read_bytes(path) else jsonlite::base64_dec(given)
  lines <- strsplit(sub("^\ufeff", "", text_from(worker$texts[[path]])), "\r?\n")[[1]]
  statements <- parse(text = lines, srcfile = srcfilecopy(path, lines), keep.source = TRUE)
  value <- NULL
  for (i in seq_along(statements)) {
    value <- eval(statements[i], envir)
    if (has_effect(statements[[i]])) worker$effects <- c(worker$effects, list(list(statements[[i]], envir)))
  }
  invisible(list(value = value, visible = FALSE))
}

sha256 <- function(path) {
  if (getRversion() >= "4.5") return(unname(tools::sha256sum(path)))
  command <- if (nzchar(Sys.which("sha256sum"))) "sha256sum" else c("shasum", "-a", "256")
  substr(system2(command[[1]], command[-1], stdin = path, stdout = TRUE), 1, 64)
}
