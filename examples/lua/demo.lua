-- Lua that calls C that calls Lua, through a sort, a pattern, a protected call and a coroutine.

function weigh(word)
  local sum = 0
  for i = 1, 40 do sum = sum + (#word * i) % 7 end
  return sum
end

function lighter(a, b)
  return weigh(a) < weigh(b)
end

function rank(words)
  table.sort(words, lighter)
end

function shout(word)
  return word:upper() .. weigh(word)
end

function rewrite(text)
  local result = text:gsub("%a+", shout)
  return result
end

function produce(count)
  for i = 1, count do
    coroutine.yield(rewrite("a stack in its true order " .. ("x"):rep(i % 9)))
  end
end

function gather(count)
  local words = {}
  for text in coroutine.wrap(function() produce(count) end) do
    words[#words + 1] = text
  end
  return words
end

for _ = 1, 8 do
  assert(pcall(rank, gather(4000)))
end
print("done")
