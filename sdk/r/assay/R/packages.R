# The software that a function depends on.

description_file <- function(package) system.file("DESCRIPTION", package = package)

# Gives a version for each package and all that it needs. R's own packages go with R's version.
package_versions <- function(packages) {
  versions <- list()
  while (length(packages <- setdiff(packages, c(names(versions), "assay", "R", "")))) {
    path <- description_file(packages[[1]])
    fields <- if (nzchar(path)) as.list(read.dcf(path)[1, ]) else list(Version = "absent")
    # A package built from a folder can change without a new version.
    built <- if (is.null(fields[["Repository"]])) fields[["Built"]]
    is_base <- identical(fields[["Priority"]], "base")
    versions[[packages[[1]]]] <- if (is_base) "" else paste(c(fields[["Version"]], fields[["RemoteSha"]], built), collapse = " ")
    needed <- strsplit(paste(c(fields[["Depends"]], fields[["Imports"]]), collapse = ","), ",")[[1]]
    packages <- c(packages, trimws(sub("\\(.*", "", needed)))
  }
  versions
}

software_lines <- function(versions) {
  names <- sort(as.character(names(Filter(nzchar, versions))), method = "radix")
  c(list(c("R", R.version.string)), lapply(names, \(name) c(paste("package", name), versions[[name]])))
}

# A package that is loaded though the recipe does not name it becomes a condition on the values.
new_packages <- function() {
  loaded <- setdiff(loadedNamespaces(), c(worker$covered, "jsonlite"))
  worker$covered <- c(worker$covered, loaded)
  lapply(names(Filter(nzchar, package_versions(loaded))), function(package) {
    list(kind = "file", name = description_file(package), digest = sha256(description_file(package)))
  })
}
