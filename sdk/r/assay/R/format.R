# Formats as trees, in the form in which the engine sends them.

kind_sizes <- c(
  bool = 1, int8 = 1, int16 = 2, int32 = 4, int64 = 8, uint8 = 1, uint16 = 2, uint32 = 4, uint64 = 8,
  float16 = 2, float32 = 4, float64 = 8, complex64 = 8, complex128 = 16
)

shorthands <- c(
  int = "int64", float = "float64", str = "string", plot = "record assay.plot{json: string}",
  scalars = "list<record assay.scalar{name: string, value: float64}>"
)

is_scalar <- function(tree) {
  if (tree$kind == "optional") is_scalar(tree$elem) else tree$kind %in% c(names(kind_sizes), "string", "file")
}

field_names <- function(tree) vapply(tree$fields, \(field) field$name, "")

is_fixed <- function(tree) length(tree$shape) > 0 && all(unlist(tree$shape) > 0)

# A format is a text, or a named list of formats, which is a record.
parse_format <- function(format) {
  if (is.list(format) && length(names(format)) && all(nzchar(names(format)))) {
    fields <- Map(\(name, each) c(list(name = name), parse_format(each)), names(format), format)
    return(list(kind = "record", fields = unname(fields)))
  }
  wrong <- function() {
    refuse(
      paste(deparse1(unclass(format)), "is not a format"),
      'write one such as "int64", "float64[?]", "list<string>" or list(name = "string")'
    )
  }
  if (!is.character(format) || length(format) != 1) wrong()
  rest <- regmatches(format, gregexpr('"[^"]*"|[A-Za-z0-9_./|-]+|\\S', format))[[1]]
  word <- function() {
    if (!length(rest)) wrong()
    on.exit(rest <<- rest[-1])
    gsub('"', "", rest[[1]])
  }
  take <- function(token) identical(rest[1], token) && nzchar(word())
  # Parts separated by commas, up to a closing token.
  parts <- function(part, closing) {
    found <- list(part())
    while (take(",")) found <- c(found, list(part()))
    if (take(closing)) found else wrong()
  }
  size <- function() if (take("?")) -1 else if (grepl("^[1-9][0-9]*$", rest[1])) as.numeric(word()) else wrong()
  field <- function() c(list(name = word()), if (take(":")) type() else wrong())
  type <- function() {
    kind <- word()
    tree <- if (kind %in% names(shorthands)) parse_format(shorthands[[kind]]) else list(kind = kind)
    if (tree$kind %in% names(kind_sizes)) {
      if (!take("[")) return(tree)
      list(kind = "array", elem = tree, shape = if (!take("...")) parts(size, "]") else if (!take("]")) wrong())
    } else if (kind %in% c("list", "optional") && take("<")) {
      list(kind = kind, elem = parts(type, ">")[[1]])
    } else if (kind == "record") {
      label <- if (!identical(rest[1], "{")) word()
      list(kind = kind, label = label, fields = if (take("{")) parts(field, "}") else wrong())
    } else if (kind %in% c(names(shorthands), "string", "bytes", "file", "opaque", "image", "array")) {
      tree
    } else {
      wrong()
    }
  }
  tree <- type()
  if (length(rest)) wrong() else tree
}

format_text <- function(tree) {
  quoted <- function(name) encodeString(name, quote = '"')
  switch(tree$kind,
    opaque = "opaque<r>",
    list = ,
    optional = paste0(tree$kind, "<", format_text(tree$elem), ">"),
    record = paste0(
      "record ", quoted(tree$label %||% character()), "{",
      toString(paste0(quoted(field_names(tree)), ": ", vapply(tree$fields, format_text, ""))), "}"
    ),
    if (is.null(tree$elem)) {
      tree$kind
    } else {
      sizes <- sub("-1", "?", sprintf("%.0f", as.numeric(tree$shape)))
      paste0(tree$elem$kind, "[", if (length(sizes)) paste(sizes, collapse = ",") else "...", "]")
    }
  )
}
