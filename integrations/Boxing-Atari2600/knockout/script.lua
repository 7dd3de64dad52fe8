-- At 100 points the game writes KO over a score, which data.json reads as 20. So stable-retro's own
-- scenario charges the winner 79 and plays on. A score never falls otherwise.
local points = {score1 = 0, score2 = 0}
local paid = 0

local function count_points()
  for name, before in pairs(points) do
    points[name] = data[name] < before and 100 or data[name]
  end
end

function lead_gained()
  count_points()
  local gained = points.score1 - points.score2 - paid
  paid = paid + gained
  return gained
end

function bout_is_over()
  count_points()
  return math.max(points.score1, points.score2) == 100 or data.minutes + data.seconds == 0
end
