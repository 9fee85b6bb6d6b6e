-- Runs one operation on each of KEYS, in order, and returns their results.
-- ARGV is a nonce and then, for each key, the operation's name and its arguments.
-- Every operation is safe to run twice, since a client may resend a command.

local LOG_LENGTH, MARKER_LENGTH, LOG_LIFE = 10000, 128, 3600000

-- A lock is idle while it passes between processes, so one may overtake another by this many ms.
local OVERTAKING = 10
-- A waiter that dies holds up the others for this many ms. One that lives polls much sooner.
local LINE_LIFE = 200

local function call(command, ...)
  local reply = redis.pcall(command, ...)
  if type(reply) == 'table' and reply.err then
    -- Redis does not say which command of a script it refused.
    error(reply.err .. ' (' .. command .. ' in a script)', 0)
  end
  return reply
end

-- Lua would print a large number with an exponent.
local function int(n) return string.format('%.0f', n) end

local clock, token

local function now()
  clock = clock or call('TIME')
  return clock[1] * 1000 + math.floor(clock[2] / 1000)
end

-- The time goes in, so that a resent script never installs the same token again.
local function fresh()
  now()
  token = token or string.sub(redis.sha1hex(ARGV[1] .. clock[1] .. '.' .. clock[2]), 1, 16)
  return token
end

-- MGET, unlike GET, takes a key of another type as missing.
local function get(key) return call('MGET', key)[1] end

local function outlive(key, ms)
  if call('PTTL', key) < tonumber(ms) then call('PEXPIRE', key, ms) end
end

local function tokenOf(entry)
  return entry and #entry > 19 and string.sub(entry, 1, 3) == 'cg1' and string.sub(entry, 4, 19)
end

local function isPlaceholder(entry) return entry and string.byte(entry, 20) == 63 end -- '?'

-- An entry with an idle limit holds the end of its life, and the end of its idle time.
local function endsOf(entry)
  if string.byte(entry, 20) == 64 then -- '@'
    return tonumber(string.sub(entry, 21, 33)), tonumber(string.sub(entry, 34, 46))
  end
end

local function stamp(ms) return string.format('%013.0f', ms) end

-- Returns the entry and the milliseconds left of its life. Unless idle is 0, this is a read.
local function view(key, entry, idle)
  local lifeEnd = endsOf(entry)
  if not lifeEnd then return {entry, call('PTTL', key)} end
  if idle ~= '0' then
    call('PEXPIREAT', key, int(math.min(lifeEnd, now() + idle)))
    if lifeEnd > now() then call('SETRANGE', key, 33, stamp(now() + idle)) end
  end
  return {entry, lifeEnd - now()}
end

local function append(stream, length, ...)
  -- Out of memory, a script may go on only if its first write does not grow memory.
  local existed = call('PEXPIRE', stream, LOG_LIFE)
  local id = call('XADD', stream, 'MAXLEN', '~', length, '*', 'v', '1', ...)
  if existed == 0 then call('PEXPIRE', stream, LOG_LIFE) end
  return id
end

-- Takes a lock, unless it is held or another process has waited much longer. The key line names the
-- process that has waited longest, as "1 since process". It only orders waiters: the lock excludes.
local function lock(key, line, owner, life, process, waited)
  local holder, since, first = get(key), string.match(get(line) or '', '^1 (%d+) (.+)$')
  local ahead = first and first ~= process and now() - waited - since -- how much longer it has waited
  if holder == owner or not holder and (not ahead or ahead <= OVERTAKING) then
    if first == process then call('DEL', line) end
    call('SET', key, owner, 'PX', life)
    return 1
  end
  if not ahead or ahead < 0 then call('SET', line, '1 ' .. int(now() - waited) .. ' ' .. process, 'PX', LINE_LIFE) end
  return 0
end

local at = 1
local function arg()
  at = at + 1
  return ARGV[at]
end

local function run(key)
  local op, result = arg(), 0

  if op == 'fence' then -- returns its token, which is installed if asked for
    local life, install, current = arg(), arg(), get(key)
    if current and #current == 16 then
      outlive(key, life)
      result = current
    elseif install == '1' then
      call('SET', key, fresh(), 'PX', life)
      result = fresh()
    end

  elseif op == 'read' then
    local idle, entry = arg(), get(key)
    if entry then result = view(key, entry, idle) end

  elseif op == 'claim' then -- as read, after leaving a placeholder if there is no token to take
    local life, idle, entry = arg(), arg(), get(key)
    local current = tokenOf(entry)
    if isPlaceholder(entry) and current then
      outlive(key, life)
      result = {entry, 0}
    elseif current then
      result = view(key, entry, idle)
    else
      result = {'cg1' .. fresh() .. '?', 0}
      call('SET', key, result[1], 'PX', life)
    end

  elseif op == 'seize' then -- a new token for whatever is there, so that no earlier load can store
    local life, entry = arg(), get(key)
    result = {'cg1' .. fresh() .. '?', 0}
    if tokenOf(entry) and not isPlaceholder(entry) then
      call('SETRANGE', key, 3, fresh())
    else
      call('SET', key, result[1], 'PX', life)
    end

  elseif op == 'hold' then -- keeps a placeholder through a long load
    local life = arg()
    if isPlaceholder(get(key)) then outlive(key, life) end

  elseif op == 'commit' then -- replaces the entry if it has the token; with no body, deletes it
    local expected, body, keep, idle, reload, entry = arg(), arg(), arg(), arg(), arg(), get(key)
    if tokenOf(entry) == expected then
      result = 1
      if body == '' then
        call('DEL', key)
      elseif idle == '0' then
        call('SET', key, 'cg1' .. fresh() .. body, 'PX', keep)
      else
        local lifeEnd, idleEnd = now() + keep, now() + idle
        if reload == '1' then idleEnd = select(2, endsOf(entry)) or idleEnd end -- not a read
        local life = math.max(math.min(lifeEnd, idleEnd) - now(), 1)
        call('SET', key, 'cg1' .. fresh() .. '@' .. stamp(lifeEnd) .. stamp(idleEnd) .. body, 'PX', int(life))
      end
    end

  elseif op == 'delete' then
    call('DEL', key)

  elseif op == 'append' then -- returns the record's id; markers is '-' if the write leaves none
    local write, names, markers = arg(), arg(), arg()
    if markers == '-' then
      result = append(key, LOG_LENGTH, 'w', write, 't', names)
    else
      result = append(key, LOG_LENGTH, 'w', write, 't', names, 'm', markers)
    end

  elseif op == 'mark' then -- adds to a marker; returns the new id, and 1 if seen was lost and older ones were not
    local seen = arg()
    local last = seen ~= '' and call('XREVRANGE', key, seen, '-', 'COUNT', 1)[1]
    result = {append(key, MARKER_LENGTH), last and last[1] ~= seen and 1 or 0}

  elseif op == 'probe' then -- sets the key; or, given 0, deletes it and returns whether it was there
    if arg() == '1' then call('SET', key, '', 'PX', 10000) else result = call('DEL', key) end

  elseif op == 'position' then -- the log's last record; an empty one is appended if there is none
    local write, last = arg(), call('XREVRANGE', key, '+', '-', 'COUNT', 1)[1]
    result = last and {last[1], last[2][4] or ''} or {append(key, LOG_LENGTH, 'w', write, 't', ''), write}

  elseif op == 'time' then
    result = now()

  elseif op == 'keeplog' then
    call('PEXPIRE', key, LOG_LIFE)

  elseif op == 'lease' then -- takes or renews it; with a life of 0, gives it up
    local owner, life, current = arg(), arg(), get(key)
    if life == '0' then
      if current == owner then call('DEL', key) end
    elseif not current or current == owner then
      call('SET', key, owner, 'PX', life)
      result = 1
    end

  elseif op == 'lock' then -- see lock; a 'line' in the same script must declare that key
    local line, owner, life, process, waited = arg(), arg(), arg(), arg(), arg()
    result = lock(key, line, owner, life, process, waited)

  elseif op == 'line' then -- takes a process out of a lock's line; given '', only declares the key
    local process = arg()
    if process ~= '' and string.match(get(key) or '', '^1 %d+ (.+)$') == process then call('DEL', key) end

  elseif op == 'renew' then -- as lease, but never takes one that was lost
    local owner, life = arg(), arg()
    if get(key) == owner then result = call('PEXPIRE', key, life) end

  elseif op == 'schedule' then
    local member, wait, life = arg(), arg(), arg()
    call('ZADD', key, int(now() + wait), member)
    outlive(key, life)

  elseif op == 'due' then -- takes due members for a time; returns their new score, the next wait, and them
    local most, lease = arg(), arg()
    local score, members = int(now() + lease), call('ZRANGEBYSCORE', key, '-inf', int(now()), 'LIMIT', 0, most)
    for _, member in ipairs(members) do call('ZADD', key, score, member) end
    local soonest = call('ZRANGE', key, 0, 0, 'WITHSCORES')[2]
    result = {score, soonest and math.max(soonest - now(), 0) or -1, members}

  elseif op == 'unschedule' then -- unless it was scheduled again since it was taken
    local member, score = arg(), arg()
    if tonumber(call('ZSCORE', key, member)) == tonumber(score) then call('ZREM', key, member) end

  elseif op == 'publish' then -- adds members, each with its life; the score of '' is the set's edition
    local added, longest = 0, 0
    for _ = 1, tonumber(arg()) do
      local member, life = arg(), tonumber(arg())
      local ends = tonumber(call('ZSCORE', key, member)) or 0
      if ends < now() + life then call('ZADD', key, int(now() + life), member) end
      if ends <= now() then added = added + 1 end
      longest = math.max(longest, life)
    end
    if added > 0 then call('ZADD', key, int(-(clock[1] * 1000000 + clock[2])), '') end
    outlive(key, int(longest))
    for _, member in ipairs(call('ZRANGEBYSCORE', key, 0, int(now()))) do call('ZREM', key, member) end

  elseif op == 'published' then -- returns the edition and, unless that is known, each member and its life
    local known, edition, members = arg(), call('ZSCORE', key, '') or '', {}
    if known == '' or known ~= edition then
      members = call('ZRANGEBYSCORE', key, '(' .. int(now()), '+inf', 'WITHSCORES')
      for i = 2, #members, 2 do members[i] = members[i] - now() end
    end
    result = {edition, members}
  end

  return result
end

local results = {}
for i, key in ipairs(KEYS) do
  -- Servers word an error that is thrown each in their own way, and some lose its text.
  local ok, result = pcall(run, key)
  if not ok then return {err = tostring(result)} end
  results[i] = result
end
return results
