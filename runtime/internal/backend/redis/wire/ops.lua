-- The operations. Each is safe to run twice, since a client may resend a command.

-- A lock is idle while it passes between processes, so one may overtake another by this many ms.
local OVERTAKING = 10
-- A waiter that dies holds up the others for this many ms. One that lives polls much sooner.
local LINE_LIFE = 200
-- A script reads at most this many records of the log at a time.
local LONGEST_TAIL = 128

-- Lua would print a large number with an exponent.
local function int(n) return string.format('%.0f', n) end

-- MGET, unlike GET, takes a key of another type as missing.
local function get(key) return call('MGET', key)[1] end

local function tokenOf(entry)
  return entry and #entry > 19 and string.sub(entry, 1, 3) == 'cg1' and string.sub(entry, 4, 19)
end

local function isPlaceholder(entry) return entry and string.byte(entry, 20) == 63 end -- '?'

-- An entry with an idle limit holds the end of its life, and the end of its idle time.
local function endsOf(entry)
  if entry and string.byte(entry, 20) == 64 then -- '@'
    return tonumber(string.sub(entry, 21, 33)), tonumber(string.sub(entry, 34, 46))
  end
end

-- Returns the entry and the milliseconds left of its life. Unless idle is 0, this is a read.
local function view(key, entry, idle)
  local lifeEnd = endsOf(entry)
  if not lifeEnd then return {entry, call('PTTL', key)} end
  if idle ~= '0' then
    call('PEXPIREAT', key, int(math.min(lifeEnd, now() + idle)))
    if lifeEnd > now() then call('SETRANGE', key, 33, string.format('%013.0f', now() + idle)) end
  end
  return {entry, lifeEnd - now()}
end

-- A reload is no read, so it passes the entry that it replaces, whose idle time goes on.
local function store(key, body, keep, idle, reloaded)
  if idle == '0' then return call('SET', key, 'cg1' .. fresh() .. body, 'PX', keep) end
  local lifeEnd, idleEnd = now() + keep, select(2, endsOf(reloaded)) or now() + idle
  local life = math.max(math.min(lifeEnd, idleEnd) - now(), 1)
  call('SET', key, 'cg1' .. fresh() .. string.format('@%013.0f%013.0f', lifeEnd, idleEnd) .. body, 'PX', int(life))
end

local function run(op, key)
  local result = 0

  if op == 'delete' then
    if not lockedOut then call('DEL', key) end

  elseif op == 'log' then -- append, where one server has every key; returns the record's id
    local write, names, shares = arg(), arg(), arg()
    logKey, endKey = key, nextKey()
    if lockedOut then return 0 end
    moveEnd, logged = true, logged .. names .. ' '
    if shares == '0' or reach == 'behind' then -- its caller will have to tell its record from others
      result = append(key, LOG_LENGTH, 'w', write, 't', names)
    else
      if not sharedNames then sharedNames, sharedWrite = {}, write .. '+' end
      sharedNames[#sharedNames + 1] = names
      result = sharedNames
    end

  elseif op == 'since' then -- begins a part with settles; returns its reach or, if that is whole, what it read
    local id, write = arg(), arg()
    local line, read = '\n' .. id .. ' ' .. write .. ' ', ''
    logKey, endKey, loggedBefore = key, nextKey(), logged
    local at = tail and string.find(tail, line, 1, true)
    if not at then
      -- The log loses its oldest records first, so if this one is still there, none after it was lost.
      local lines = try('XRANGE', key, id, '+', 'COUNT', LONGEST_TAIL + 1)
      for i = 1, #lines do
        local fields = lines[i][2]
        if fields[1] ~= 'v' or fields[2] ~= '1' or fields[5] ~= 't' then -- it may be a write to anything
          if i > 1 then lines = {} break end
          fields = {[4] = fields[4] or '', [6] = ''}
        end
        lines[i] = '\n' .. lines[i][1] .. ' ' .. fields[4] .. ' ' .. fields[6] .. ' '
      end
      read = table.concat(lines)
      if string.sub(read, 1, #line) == line then
        at, tail, tailReach = 1, read, #lines > LONGEST_TAIL and 'behind' or 'whole'
      end
    end
    reach = at and tailReach or 'lost'
    newsAt = at and string.find(tail, '\n', at + 1, true)
    moveEnd = moveEnd or reach ~= 'whole'
    result = reach == 'whole' and read or reach

  elseif op == 'settle' then
    -- A commit that takes its tokens now. Its further keys are the entry's fences. It returns 0 if a write
    -- or another load came first, and 1 if it stored the body. That holds the fences' tokens, as the caller
    -- guessed them. If the guess is wrong or the tail is behind, it returns the tokens for a commit.
    local fences, rule, expected, guess, proposed = arg(), arg(), arg(), arg(), arg()
    local body, keep, idle, fenceLife, claimLife = arg(), arg(), arg(), arg(), arg()
    local first = keyAt
    keyAt = keyAt + fences
    if reach == 'lost' then return 0 end
    if newsAt or loggedBefore ~= ' ' then
      for i = first, keyAt do
        local copy = string.find(KEYS[i], '{', 1, true)
        local name = ' ' .. (copy and string.sub(KEYS[i], 1, copy - 1) or KEYS[i]) .. ' '
        if newsAt and string.find(tail, name, newsAt, true) or string.find(loggedBefore, name, 1, true) then
          moveEnd = true -- or the next load would begin before this write too
          return 0
        end
      end
    end
    if full then return {err = full} end
    local values = call('MGET', unpack(KEYS, first, keyAt))
    local current = tokenOf(values[1])
    if current ~= expected and (current or rule ~= 'open') then return 0 end
    for i = 2, #values do
      if values[i] and #values[i] == 16 then
        call('PEXPIRE', KEYS[first + i - 1], fenceLife, 'GT')
      else
        -- A resent script proposes the same token. Only a whole tail shows that no write has deleted it.
        values[i] = reach == 'whole' and proposed or fresh()
        call('SET', KEYS[first + i - 1], values[i], 'PX', fenceLife)
      end
    end
    local tokens = table.concat(values, '', 2)
    if reach == 'whole' and body ~= '' and tokens == guess then
      store(key, body, keep, idle, rule == 'reload' and values[1])
      return 1
    elseif not current then
      call('SET', key, 'cg1' .. fresh() .. '?', 'PX', claimLife)
    elseif isPlaceholder(values[1]) then
      call('PEXPIRE', key, claimLife, 'GT')
    end
    result, commitFollows = {current or fresh(), tokens}, true

  elseif op == 'look' then
    -- Returns the values of its keys: an entry, its fences, the end key, and the entry's lock and line. In
    -- place of those two come the entry's lifetime, if asked for, and 1 if it was missing and is now locked.
    local more, timed, owner, life, first = tonumber(arg()), arg(), arg(), arg(), keyAt
    keyAt = keyAt + more
    result = call('MGET', unpack(KEYS, first, keyAt))
    local holder, locked = result[more], 0
    if (not result[1] or isPlaceholder(result[1])) and (holder == owner or not holder and not result[more + 1]) then
      locked = pcall(call, 'SET', KEYS[keyAt - 1], owner, 'PX', life) and 1 or 0
    end
    result[more], result[more + 1] = timed == '1' and result[1] and call('PTTL', key) or 0, locked

  elseif op == 'unlock' then -- returns 1, unless a settle of its part has left a commit to come
    local owner = arg()
    if commitFollows then return 0 end
    if get(key) == owner then call('DEL', key) end
    result = 1

  elseif op == 'position' then
    result = {position(key)}

  elseif op == 'room' then -- sets full, with a command that needs memory and changes nothing
    local reply = full == nil and try('SETRANGE', key, '0', '')
    if reply then full = type(reply) == 'table' and string.find(reply.err, 'OOM') and reply.err .. ' (SET in a script)' or false end

  elseif op == 'end' then
    logKey, endKey, moveEnd = key, nextKey(), true

  elseif op == 'fence' then -- returns its token, which is installed if asked for
    local life, install, current = arg(), arg(), get(key)
    if current and #current == 16 then
      call('PEXPIRE', key, life, 'GT')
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
      call('PEXPIRE', key, life, 'GT')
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
    if isPlaceholder(get(key)) then call('PEXPIRE', key, life, 'GT') end

  elseif op == 'commit' then -- replaces the entry if it has the token; with no body, by a placeholder or by nothing
    local expected, body, keep, idle, reload, entry = arg(), arg(), arg(), arg(), arg(), get(key)
    if tokenOf(entry) == expected then
      result = 1
      if body ~= '' then
        store(key, body, keep, idle, reload == '1' and entry)
      else
        call('DEL', key)
        if keep ~= '0' then try('SET', key, 'cg1' .. fresh() .. '?', 'PX', keep) end
      end
    end

  elseif op == 'append' then -- returns the record's id; markers is '-' if the write leaves none
    local write, names, markers = arg(), arg(), arg()
    if markers == '-' then
      result = append(key, LOG_LENGTH, 'w', write, 't', names)
    else
      result = append(key, LOG_LENGTH, 'w', write, 't', names, 'm', markers)
    end
    logged = logged .. names .. ' '

  elseif op == 'mark' then -- adds to a marker; returns the new id, and 1 if seen was lost and older ones were not
    local seen = arg()
    local last = seen ~= '' and call('XREVRANGE', key, seen, '-', 'COUNT', 1)[1]
    result = {append(key, MARKER_LENGTH), last and last[1] ~= seen and 1 or 0}

  elseif op == 'probe' then -- sets the key; or, given 0, deletes it and returns whether it was there
    if arg() == '1' then call('SET', key, '', 'PX', 10000) else result = call('DEL', key) end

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

  elseif op == 'lock' then
    -- Takes a lock, unless it is held or another process has waited much longer. The key line names the
    -- process that has waited longest, as "1 since process". It only orders waiters: the lock excludes.
    -- Without the lock, the rest of the part deletes and logs nothing.
    local line, owner, life, process, waited = nextKey(), arg(), arg(), arg(), arg()
    local values = call('MGET', key, line)
    local holder, since, first = values[1], string.match(values[2] or '', '^1 (%d+) (.+)$')
    local ahead = first and first ~= process and now() - waited - since -- how much longer it has waited
    if holder == owner or not holder and (not ahead or ahead <= OVERTAKING) then
      if first == process then call('DEL', line) end
      call('SET', key, owner, 'PX', life)
      result = 1
    else
      lockedOut = true
      if not ahead or ahead < 0 then call('SET', line, '1 ' .. int(now() - waited) .. ' ' .. process, 'PX', LINE_LIFE) end
    end

  elseif op == 'line' then -- takes a process out of a lock's line
    local process = arg()
    if string.match(get(key) or '', '^1 %d+ (.+)$') == process then call('DEL', key) end

  elseif op == 'renew' then -- as lease, but never takes one that was lost
    local owner, life = arg(), arg()
    if get(key) == owner then result = call('PEXPIRE', key, life) end

  elseif op == 'count' then -- adds a member for a time, and returns how many there are, up to most
    local member, life, most = arg(), arg(), arg()
    for _, ended in ipairs(call('ZRANGEBYSCORE', key, '-inf', int(now()))) do call('ZREM', key, ended) end
    call('ZADD', key, int(now() + life), member)
    call('PEXPIRE', key, life)
    local high = tonumber(most)
    while result < high do -- a search by rank, since a user may be denied ZCARD
      local rank = math.floor((result + high) / 2)
      if call('ZRANGE', key, rank, rank)[1] then result = rank + 1 else high = rank end
    end

  elseif op == 'schedule' then
    local member, wait, life = arg(), arg(), arg()
    call('ZADD', key, int(now() + wait), member)
    if call('PTTL', key) < tonumber(life) then call('PEXPIRE', key, life) end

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
    if added > 0 then -- the time alone would repeat an edition that an earlier part has read
      local last = tonumber(call('ZSCORE', key, '')) or 0
      call('ZADD', key, int(math.min(-(clock[1] * 1000000 + clock[2]), last - 1)), '')
    end
    if call('PTTL', key) < longest then call('PEXPIRE', key, int(longest)) end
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
