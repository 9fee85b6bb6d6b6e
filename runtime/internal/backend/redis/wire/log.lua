-- The log of writes.

local function append(stream, length, ...)
  -- Out of memory, a script may go on only if its first write does not grow memory.
  local existed = call('PEXPIRE', stream, LOG_LIFE)
  local id = call('XADD', stream, 'MAXLEN', '~', length, '*', 'v', '1', ...)
  if existed == 0 then call('PEXPIRE', stream, LOG_LIFE) end
  return id
end

-- Returns the id and the write of the log's last record. An empty one is appended if there is none.
local function position(log)
  local last = call('XREVRANGE', log, '+', '-', 'COUNT', '1')[1]
  if last then return last[1], last[2][4] or '' end
  return append(log, LOG_LENGTH, 'w', ARGV[1], 't', ''), ARGV[1]
end
