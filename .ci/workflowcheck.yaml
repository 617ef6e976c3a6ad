decls:
  # Flagged only because it allocates. A use of os.Stdout or os.Stderr is still found.
  fmt.Fprintf: false
