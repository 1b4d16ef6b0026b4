package main

import serverless "bitflow.com/bitflow/libs/api/serverless/v1alpha1"

// language holds the three programs that the function suite runs in one language.
type language struct {
	name        string
	environment serverless.Environment
	file        string
	// function adds one to n.
	function string
	// server is built together with the function. It serves it over HTTP, and prints its port.
	server string
	// echo copies its input to its output, and parses nothing.
	echo string
}

var languages = []language{
	{
		name: "go", environment: serverless.Golang, file: "main.go",
		function: `package main

func Handler(params map[string]any) (any, error) {
	params["n"] = params["n"].(float64) + 1
	return params, nil
}
`,
		server: `package main

import ("encoding/json"; "fmt"; "net"; "net/http")

func main() {
	listener, _ := net.Listen("tcp", "127.0.0.1:0")
	fmt.Println(listener.Addr().(*net.TCPAddr).Port)
	http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var params map[string]any
		json.NewDecoder(r.Body).Decode(&params)
		result, _ := Handler(params)
		w.Header().Set("Content-Type", "application/json")
		json.NewEncoder(w).Encode(result)
	}))
}
`,
		echo: `package main

import "os"

func main() {
	for buffer := make([]byte, 4096); ; {
		n, err := os.Stdin.Read(buffer)
		if err != nil {
			return
		}
		os.Stdout.Write(buffer[:n])
	}
}
`,
	},
	{
		name: "python", environment: serverless.Python, file: "main.py",
		function: `def handler(params):
    return {**params, "n": params["n"] + 1}
`,
		server: `
import http.server, json

class Server(http.server.BaseHTTPRequestHandler):
    # Kept alive, and each reply in one packet that is sent at once.
    protocol_version, wbufsize, disable_nagle_algorithm = "HTTP/1.1", -1, True

    def do_POST(self):
        body = json.dumps(handler(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))).encode()
        self.send_response_only(200)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

server = http.server.HTTPServer(("127.0.0.1", 0), Server)
print(server.server_port, flush=True)
server.serve_forever()
`,
		echo: `import os
while data := os.read(0, 4096):
    os.write(1, data)
`,
	},
	{
		name: "javascript", environment: serverless.JavaScript, file: "main.cjs",
		function: `exports.handler = (params) => ({ ...params, n: params.n + 1 });
`,
		server: `
const server = require("node:http").createServer((request, response) => {
  let body = "";
  request.on("data", (chunk) => (body += chunk));
  request.on("end", () => response.end(JSON.stringify(exports.handler(JSON.parse(body)))));
});
server.keepAliveTimeout = 0;
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
`,
		echo: `const fs = require("node:fs");
process.stdin.on("data", (data) => fs.writeSync(1, data));
`,
	},
}
