# Where file values are written. Each has a neutral name, since its own is not in the key.

new_folder <- function() {
  dir.create(folder <- tempfile("", worker$files), recursive = TRUE)
  folder
}

# Gives out empty folders. It uses them again, since making and removing one costs more than a small
# file does. Each use has a new name, so that no kept path leads to a later item's file.
folder_lender <- function() {
  lent <- empty <- character()
  list(
    lend = function() {
      if (length(empty)) {
        stopifnot(file.rename(empty[[length(empty)]], folder <- tempfile("", worker$files)))
        length(empty) <<- length(empty) - 1
      } else {
        folder <- new_folder()
      }
      lent[[length(lent) + 1]] <<- folder
    },
    recall = function() {
      if (!length(lent)) return()
      inside <- list.files(lent, all.files = TRUE, no.. = TRUE, full.names = TRUE)
      if (unlink(inside, recursive = TRUE, expand = FALSE) == 0) empty <<- c(empty, lent[dir.exists(lent)])
      lent <<- character()
    }
  )
}

write_bytes <- function(path, bytes) {
  to <- plain_file(path, "wb")
  on.exit(close(to))
  writeBin(bytes, to)
}

# Gives a function that writes a file into a folder from `folder()`, and gives its path. The files of
# one `many` are numbered and share a folder, since one each would cost more than they do.
file_placer <- function(folder, numbered = FALSE, keeper = NULL) {
  shared <- NULL
  count <- 0
  function(suffix, content) {
    path <- if (numbered) {
      sprintf("%s/%09d%s", shared <<- shared %||% folder(), count <<- count + 1, suffix)
    } else {
      paste0(folder(), "/input", suffix)
    }
    write_bytes(path, content())
    if (!is.null(keeper)) keeper$keep(path, content)
    path
  }
}

placing_files <- function(placer, work) {
  usual <- worker$place_file
  on.exit(worker$place_file <- usual)
  worker$place_file <- placer
  work
}

# Knows the files that serve every item, and writes again those that code has changed.
file_keeper <- function() {
  paths <- character()
  contents <- list()
  intact <- numeric()
  fresh <- TRUE
  list(
    keep = function(path, content) {
      contents[[length(paths) + 1]] <<- content
      paths[[length(paths) + 1]] <<- path
    },
    restore = function() {
      if (fresh || !length(paths)) return(fresh <<- FALSE)
      changed <- unclass(file.info(paths, extra_cols = FALSE)$ctime)
      # Until then a further change might not move the time, which can be coarse.
      settled <- unclass(Sys.time()) - changed > ifelse(changed %% 1 == 0, 2, 0.02)
      for (i in which(!(changed == intact[seq_along(paths)]) %in% TRUE)) {
        if (file.access(paths[[i]], 4) != 0 || !identical(read_bytes(paths[[i]]), contents[[i]]())) {
          unlink(paths[[i]], expand = FALSE)
          dir.create(dirname(paths[[i]]), showWarnings = FALSE)
          write_bytes(paths[[i]], contents[[i]]())
        } else if (settled[[i]]) {
          intact[[i]] <<- changed[[i]]
        }
      }
    }
  )
}
