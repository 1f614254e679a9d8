-- All that makes a Lua state hard to read at an arbitrary instruction.

function thrower(depth)
  if depth == 0 then error("thrown") end
  return (string.gsub("x", "x", function() thrower(depth - 1) end))
end

function fails()
  for i = 1, 200 do
    assert(not pcall(thrower, i % 5))
    coroutine.wrap(function() pcall(coroutine.yield) end)()
  end
end

function descend(depth)
  return depth > 0 and descend(depth - 1) + 1 or 0
end

function grows()
  for _ = 1, 20 do
    assert(coroutine.wrap(descend)(300) == 300)
  end
  collectgarbage()
end

function compiles()
  for i = 1, 100 do
    load("local sum = 0 for i = 1, 100 do sum = sum + " .. i .. " end return sum")()
  end
end

function far()
  for _ = 1, 100000 do end
end

load("function lengthy()\nlocal n = 0" .. ("\nn = n + 1"):rep(400) .. ("\n"):rep(301) .. "far()\nend")()

for _, phase in ipairs({fails, grows, compiles, lengthy}) do
  local limit = os.clock() + 0.1
  while os.clock() < limit do phase() end
end
print("ok")
