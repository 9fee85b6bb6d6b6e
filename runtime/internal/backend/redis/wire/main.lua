-- Runs the operations in order, and returns their results. ARGV is a nonce and then each one's name
-- and arguments. Each takes the next of KEYS, and a few take more.
--
-- A merged script has parts, one for each caller. One that fails has one error in place of all its results.

local results, count = {}, 0 -- one flat list, since each list in a reply costs Redis as much as a command

local function runPart(lastArg)
  token, reach, commitFollows, lockedOut = nil, nil, nil, nil
  while argAt < lastArg do
    count, argAt, keyAt = count + 1, argAt + 1, keyAt + 1
    results[count] = run(ARGV[argAt], KEYS[keyAt])
  end
end

local merged, lastKey, lastArg = ARGV[2] == 'merged', #KEYS, #ARGV
if merged then
  run('room', KEYS[1])
  keyAt, argAt = 1, 2
end
while argAt < #ARGV do
  if merged then lastKey, lastArg = tonumber(arg()), tonumber(arg()) end -- where this part ends
  local first = count + 1
  -- Servers word an error that is thrown each in their own way, and some lose its text.
  local ok, failure = pcall(runPart, lastArg)
  if not ok then
    for i = first, count do results[i] = nil end
    results[first], count, keyAt, argAt = {err = tostring(failure)}, first, lastKey, lastArg
  end
end

if moveEnd then
  local ok, id, write
  if sharedNames then
    ok, id = pcall(append, logKey, LOG_LENGTH, 'w', sharedWrite, 't', table.concat(sharedNames, ' '))
    write = sharedWrite
    for i = 1, count do
      if results[i] == sharedNames then results[i] = ok and id or {err = tostring(id)} end
    end
  else
    ok, id, write = pcall(position, logKey)
  end
  -- With no end to go by, a load takes its tokens first, and needs no log.
  if ok then try('SET', endKey, '1 ' .. id .. ' ' .. write, 'PX', LOG_LIFE) else try('DEL', endKey) end
end
return results
