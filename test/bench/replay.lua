-- For wrk: sends the requests of a file, which has a NUL after each.
local requests, sent = {}, 0

function init(arguments)
    for text in io.open(arguments[1], "rb"):read("*a"):gmatch("(%Z+)%z") do
        requests[#requests + 1] = text
    end
end

function request()
    sent = sent % #requests + 1
    return requests[sent]
end

function done(summary, latency)
    print(string.format('{"rate": %f, "requests": %d, "refused": %d, "p50_ms": %f, "p99_ms": %f}',
        summary.requests / summary.duration * 1e6, summary.requests, summary.errors.status,
        latency:percentile(50) / 1000, latency:percentile(99) / 1000))
end
