package cli

const endpointsHelp = `An endpoint of --in or --out is one of these. A prefix of csv+ or bin+ sets an output's format.

  tcp://HOST:PORT        dials
  listen://:PORT         accepts senders, or serves clients
  http://HOST:PORT/PATH  reads a stream or follows a source list, or serves a stream
  dynamic://HOST:PORT/…  follows a source list
  file://PATH, PATH      reads a file, or appends to it
  std://-, -             standard input or output`
