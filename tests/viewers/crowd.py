"""Many HTTP clients at once, on loopback. Prints a line for each: its status or "closed", and its time in seconds.

Usage: crowd.py PORT COUNT get PATH, which saves the answers as answer.NUMBER
       crowd.py PORT COUNT trickle, which sends a header that never ends
       crowd.py PORT COUNT silent
"""
import concurrent.futures
import http.client
import pathlib
import socket
import sys
import time

PORT, COUNT, KIND = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
PATIENCE_S = 100


def get(number):
    connection = http.client.HTTPConnection("127.0.0.1", PORT, timeout=PATIENCE_S)
    connection.request("GET", sys.argv[4])
    response = connection.getresponse()
    pathlib.Path(f"answer.{number}").write_bytes(response.read())
    return response.status


def linger(_):
    with socket.create_connection(("127.0.0.1", PORT)) as connection:
        connection.settimeout(1)
        if KIND == "trickle":
            connection.sendall(b"GET /metrics HTTP/1.1\r\nX-Slow: ")
        for _ in range(PATIENCE_S):
            try:
                return "answered" if connection.recv(1) else "closed"
            except TimeoutError:
                connection.sendall(b"a" if KIND == "trickle" else b"")
        return "kept"


def run(number):
    start = time.monotonic()
    try:
        outcome = (get if KIND == "get" else linger)(number)
    except ConnectionError:
        outcome = "closed"
    return f"{outcome} {time.monotonic() - start:.2f}"


with concurrent.futures.ThreadPoolExecutor(COUNT) as pool:
    print("\n".join(pool.map(run, range(COUNT))))
