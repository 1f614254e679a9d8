"""A WSGI application that computes a little for each request."""


def render():
    return str(sum(number * number for number in range(200000))).encode()


def application(environ, start_response):
    body = render()
    start_response("200 OK", [("Content-Length", str(len(body)))])
    return [body]
