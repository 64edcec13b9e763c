lower:
  command: [awk, "{ print tolower($0) }", "{text}"]
  inputs: {text: string}
  output: string
