# Frames, and numbers as little-endian bytes.

padding <- function(size) -size %% 8

to_json <- function(value) {
  unclass(jsonlite::toJSON(value, auto_unbox = TRUE, null = "null", na = "null", digits = I(17)))
}

# Gives NULL at the end of the stream.
read_frame <- function(from) {
  take <- function(size) {
    bytes <- readBin(from, "raw", size)
    readBin(from, "raw", padding(size))
    bytes
  }
  counts <- numbers_from(take(8), "int32")
  if (length(counts) < 2) return(NULL)
  sizes <- numbers_from(take(8 * counts[[2]]), "int64")
  header <- jsonlite::parse_json(text_from(take(counts[[1]])))
  list(header = header, buffers = lapply(sizes, take))
}

write_frame <- function(to, header, buffers) {
  text <- charToRaw(enc2utf8(to_json(header)))
  start <- c(bytes_from(c(length(text), length(buffers)), "int32"), bytes_from(lengths(buffers), "int64"))
  for (part in c(list(start, text), buffers)) {
    writeBin(part, to)
    writeBin(raw(padding(length(part))), to)
  }
  flush(to)
}

text_from <- function(bytes) `Encoding<-`(rawToChar(bytes), "UTF-8")

# R's integers have 32 bits, so wider ones are doubles, built from 16-bit digits.
numbers_from <- function(bytes, kind) {
  size <- kind_sizes[[kind]]
  read <- function(what, size, ...) readBin(bytes, what, length(bytes) / size, size, ..., endian = "little")
  signed <- startsWith(kind, "int")
  switch(kind,
    bool = bytes != 0,
    float16 = refuse("R has no float16", "declare the input as float32"),
    float32 = ,
    float64 = read("double", size),
    complex64 = ,
    complex128 = {
      halves <- matrix(read("double", size / 2), 2)
      complex(real = halves[1, ], imaginary = halves[2, ])
    },
    uint32 = ,
    int64 = ,
    uint64 = {
      digits <- matrix(read("integer", 2, signed = FALSE), size / 2)
      value <- digits[size / 2, ] - 65536 * (signed & digits[size / 2, ] >= 32768)
      for (i in (size / 2 - 1):1) value <- value * 65536 + digits[i, ]
      value
    },
    read("integer", size, signed = signed)
  )
}

bytes_from <- function(values, kind) {
  size <- kind_sizes[[kind]]
  write <- function(values, size) writeBin(values, raw(), size, endian = "little")
  switch(kind,
    float16 = refuse("R has no float16", "declare the output as float32"),
    float32 = ,
    float64 = write(as.double(values), size),
    complex64 = ,
    complex128 = write(as.vector(rbind(Re(as.complex(values)), Im(as.complex(values)))), size / 2),
    if (size <= 2) {
      write(as.integer(values), size)
    } else {
      shifted <- floor(outer(65536^-(seq_len(size / 2) - 1), as.double(values)))
      write(as.integer(shifted - 65536 * floor(shifted / 65536)), 2)
    }
  )
}
