"""Lines as people type them, with what they mean. A model wrote and labelled them all.

They are typed on Friday 25 December 2026 at 14:53 UTC. Each row is `LINE | MEANING | LABEL`. A
meaning is `+SECONDS` for a countdown, `MM-DD HH:MM` for the next such instant, `every SECONDS` or a
cron expression, and then a schedule's end, as `until MM-DD HH:MM` or `xTIMES`.
`?` after it says that a refusal is as good, and `?` alone that only one is.
"""

NOW = "2026-12-25T14:53:00+00:00"

_COUNTDOWNS = """
10m rice | +600 | rice
1h 30 roast | +5400 | roast
1h 30 | +5400
1 hour 30 | +5400
1 hour 45 lasagne | +6300 | lasagne
1 hour thirty | +5400
1hr 15 bread | +4500 | bread
2h 05 flight | +7500 | flight
1h 20 stew | +4800? | stew
1h 30 potatoes | +5400? | potatoes
1h and 30 roast | +5400? | roast
2 min 30 | +150
2m 30 egg | +150 | egg
3m 30 eggs | +210? | eggs
1 hour and a half | +5400
an hour and a half nap | +5400 | nap
2 hours and a quarter film | +8100 | film
2 and a half minutes eggs | +150 | eggs
two and a half hours turkey | +9000 | turkey
one and a half hours | +5400
1 1/2 hours bake | +5400 | bake
1½ hours bake | +5400 | bake
½ hour walk | +1800 | walk
1/2 hour walk | +1800 | walk
3/4 hour walk | +2700 | walk
half an hour | +1800
half hour tea | +1800 | tea
a half hour break | +1800 | break
half-hour break | +1800 | break
half a minute | +30
quarter of an hour | +900
a quarter of an hour pasta | +900 | pasta
three quarters of an hour | +2700
an hour | +3600
a minute | +60
ten minutes tea | +600 | tea
twenty five minutes focus | +1500 | focus
forty-five mins laundry | +2700 | laundry
ninety seconds plank | +90 | plank
10-minute break | +600 | break
for 10 minutes | +600
after 20 min check oven | +1200 | check oven
in 10 minutes. | +600
10 minutes, tea | +600 | tea
10 mins! | +600
10 MINUTES Tea | +600 | Tea
in 5 days 22 hours 11 minutes. | +511860
5 days, 22 hours and 11 minutes limit | +511860 | limit
1h plus 10m | +4200
1h + 10m oven | +4200 | oven
1 hour & 5 minutes | +3900
20 minutes from now call back | +1200 | call back
a fortnight library | +1209600 | library
2 wks invoice | +1209600 | invoice
1.5 hours nap | +5400 | nap
1,5 hours nap | +5400? | nap
90 seconds | +90
10 mintues tea | +600? | tea
10 minuts tea | +600? | tea
10 minuets | +600?
10 mints | +600?
5 mni tea | +300? | tea
5 mn tea | +300? | tea
15 minuten Tee | +900? | Tee
20 minutos arroz | +1200? | arroz
2 huors nap | +7200? | nap
2 hors nap | +7200? | nap
1 houre | +3600?
45 secnods | +45?
3 dyas milk | +259200? | milk
2 weks | +1209600?
1h 30 mintues roast | +5400? | roast
1h 20mins. roast | +4800 | roast
1 hour 20minuts roast | +4800? | roast
10mintues tea | +600? | tea
20 more minutes | +1200?
5 extra mins pasta | +300? | pasta
2 to 3 minutes | ?
5 or 10 min | ?
10-15 minutes | ?
a couple of minutes | ?
a few hours | ?
1h minus 5m | +3300?
3 x 10m | ?
25m x4 pomodoro | ?
30s 3 times | ?
2 eggs 10m | +600? | 2 eggs
1 30 tea | ?
1:30 tea | ?
10m ago | ?
1h half | ?
2 months rent | ?
20m 3d print | +1200? | 3d print
10m 80s music | +600? | 80s music
1h 100m sprint | +3600? | 100m sprint
25m 30 day challenge | +1500? | 30 day challenge
25m 5 minute break | +1500? | 5 minute break
10m every hour | ?
5m stretch every 30 minutes | ?
20m daily | ?
10m tomorrow | ?
1h before 5pm | ?
10m at 5pm | ?
30m from 3pm | ?
2h on friday | ?
2 weeks from friday | ?
1 week on monday | ?
5 pm leave | 12-25 17:00 | leave
5 p.m. leave | 12-25 17:00 | leave
9 am | 12-26 09:00
5:30 pm leave | 12-25 17:30 | leave
5 30 pm leave | 12-25 17:30 | leave
530 pm leave | 12-25 17:30 | leave
5pm leave | 12-25 17:00 | leave
9 tonight film | 12-25 21:00 | film
7 in the morning run | 12-26 07:00 | run
5 o'clock tea | ?
10 past 5 | ?
9 tomorrow | ?
3 friday call | ?
31 dec party | 12-31 00:00? | party
31 dec 8pm party | 12-31 20:00 | party
tomorrow 9am standup | 12-26 09:00 | standup
in 2 days at 9am call bank | 12-27 09:00 | call bank
2 days at 9am call bank | 12-27 09:00 | call bank
2d 9am call bank | 12-27 09:00 | call bank
in a week at noon lunch | 01-01 12:00 | lunch
in 2 days call bank at 9am | 12-27 09:00? | call bank
in 3 days in the morning | ?
12 minz pizza | +720? | pizza
12 mis pizza | +720? | pizza
2 hr's nap | +7200? | nap
2 ours nap | +7200? | nap
45 sec's | +45?
3 nights hotel | ?
2 business days reply | ?
20 or so minutes | +1200?
20 ish minutes | +1200?
1 hundred seconds | +100?
6 mths dentist | ?
about 20 minutes | +1200
5 p m leave | 12-25 17:00? | leave
2 days before christmas | ?
in 2 days evening | ?
25m twice | ?
start pasta 10m | +600 | pasta
start red beans 1h 30m | +5400 | red beans
start 1h 30 roast | +5400 | roast
start half an hour nap | +1800 | nap
start 10 mintues tea | +600? | tea
start 5 pm leave | 12-25 17:00? | leave
start 2 days at 9am bank | 12-27 09:00? | bank
"""
_LABELS_OF_COUNTDOWNS = """
10 morning pages | +10 | morning pages
10m 2 eggs | +600 | 2 eggs
10m 12 eggs | +600 | 12 eggs
1h 3 loaves | +3600 | 3 loaves
1h 12 muffins | +3600 | 12 muffins
30m 1 on 1 | +1800 | 1 on 1
30m 1:1 with Sam | +1800 | 1:1 with Sam
90 stretch | +90 | stretch
30 plank | +30 | plank
45 sets | +45 | sets
30 mint tea | +30 | mint tea
20 send email | +20 | send email
60 mind the oven | +60 | mind the oven
30 house | +30 | house
90 2 eggs | +90 | 2 eggs
10 may report | +10 | may report
1h sunday roast | +3600 | sunday roast
25m monday report | +1500 | monday report
15m daily standup | +900 | daily standup
1h weekly review | +3600 | weekly review
10m second batch | +600 | second batch
45m half time | +2700 | half time
20m quarter results | +1200 | quarter results
5m minute steak | +300 | minute steak
1h day trip plan | +3600 | day trip plan
10m a walk | +600 | a walk
10m and then stir | +600 | and then stir
25m on taxes | +1500 | on taxes
30m after lunch | +1800 | after lunch
20m at the gym | +1200 | at the gym
30m prep for 3pm call | +1800 | prep for 3pm call
30m 9am meeting notes | +1800 | 9am meeting notes
10m tomato soup | +600 | tomato soup
15m tomorrow's lunch | +900 | tomorrow's lunch
25m chapter 3 | +1500 | chapter 3
30m 5k run | +1800 | 5k run
10m check every door | +600 | check every door
2h 4k render | +7200 | 4k render
3d return parcel | +259200 | return parcel
2d plan the weekend | +172800 | plan the weekend
1w morning pages | +604800 | morning pages
40m 350 degrees | +2400 | 350 degrees
20m one more thing | +1200 | one more thing
8m pasta for 4 | +480 | pasta for 4
20m '3d print' | +1200 | 3d print
1h '30 minutes' | +3600 | 30 minutes
10 'mintues tea' | +10 | mintues tea
10m 'every hour' | +600 | every hour
5 --label pm | +5 | pm
1h 30 'roast potatoes' | +5400 | roast potatoes
"""
_CLOCK_TIMES = """
at 6pm tmrw dinner | 12-26 18:00 | dinner
at tmr 6pm dinner | 12-26 18:00 | dinner
at 6pm tomorow dinner | 12-26 18:00 | dinner
at 6pm tommorrow | 12-26 18:00
at 6pm tomorrwo dinner | 12-26 18:00? | dinner
at 6pm tomorrow. | 12-26 18:00
at 6pm. | 12-25 18:00
at 6 p.m. dinner | 12-25 18:00 | dinner
at six pm dinner | 12-25 18:00 | dinner
at six thirty pm dinner | 12-25 18:30 | dinner
at 630pm dinner | 12-25 18:30 | dinner
at 6.30pm dinner | 12-25 18:30 | dinner
at 6 30 pm dinner | 12-25 18:30 | dinner
at half past 6 pm | 12-25 18:30
at quarter to 7pm | 12-25 18:45
at quarter past six tonight | 12-25 18:15
at ten past 6pm | 12-25 18:10
at half past six | ?
at 6 o'clock | ?
at 6 o'clock this evening | 12-25 18:00
at 6 dinner | ?
at 1830 dinner | 12-25 18:30? | dinner
at 18h30 dinner | 12-25 18:30? | dinner
at 18:30 pm | ?
at 'tonight at 9:30' | 12-25 21:30
at tonight at 9 film | 12-25 21:00 | film
at 9:30 tonight | 12-25 21:30
at 9:30 tonite | 12-25 21:30
at 1am tonight | 12-26 01:00
at 11 at night pills | 12-25 23:00 | pills
at 8 in the evening call | 12-25 20:00 | call
at 8:00 in the evening | 12-25 20:00
at 7:00 evening walk | 12-25 19:00? | evening walk
at 4:30 this afternoon | 12-25 16:30
at 4:30 call in the afternoon | 12-25 16:30? | call
at tomorrow morning at 7 run | 12-26 07:00 | run
at tomorrow evening 7:30 | 12-26 19:30
at 7:30 tomorrow evening dinner | 12-26 19:30 | dinner
at monday afternoon at 3 | 12-28 15:00
at tomorrow morning | ?
at tonight film | ?
at tomorrow call bank | ?
at 9am day after tomorrow | 12-27 09:00
at the day after tomorrow at 9am | 12-27 09:00
at 9am weds bins | 12-30 09:00 | bins
at 9am wendesday bins | 12-30 09:00? | bins
at 9am thurday | 12-31 09:00?
at 9am on monday. | 12-28 09:00
at 9am this coming monday | 12-28 09:00
at 9am monday next week | 12-28 09:00?
at 9am next week | ?
at 9am next month | ?
at 9am tomorrow week | ?
at 9am call bank tomorrow | 12-26 09:00? | call bank
at 9am call bank on monday | 12-28 09:00? | call bank
at 9am dentist jan 5 | 01-05 09:00? | dentist
at 9am on the 1st rent | 01-01 09:00 | rent
at 9am on the first rent | 01-01 09:00 | rent
at the 28th at 9am | 12-28 09:00
at 9am 28th | 12-28 09:00
at 9am 1st rent | 01-01 09:00? | rent
at 9am rent on the 1st | 01-01 09:00? | rent
at 9am on the 28th of next month | 01-28 09:00
at 9am monday the 28th call | 12-28 09:00 | call
at 9am first monday | 01-04 09:00?
at 9am last day of the month | 12-31 09:00?
at 9am end of month | ?
at 9am in january | ?
at 8pm on new years eve | 12-31 20:00?
at 9am jan 5th dentist | 01-05 09:00 | dentist
at 9am january the 5th | 01-05 09:00
at 5jan 9am | 01-05 09:00
at 31.12.2026 18:00 | 12-31 18:00
at 12/31/2026 6pm party | 12-31 18:00 | party
at 31/12 18:00 | 12-31 18:00
at 6pm 12/31 party | 12-31 18:00? | party
at 6pm on 12/31 party | 12-31 18:00 | party
at 6pm 31.12. party | 12-31 18:00? | party
at 6pm 31.12 party | 12-31 18:00? | party
at 9am 1/2/2027 | ?
at 9am 31/12/26 | ?
at now + 1 hour | +3600
at now +30 minutes tea | +1800 | tea
at 4pm + 3 days | 12-28 16:00
at 9am in 3 days bank | 12-28 09:00 | bank
at 9am in two weeks | 01-08 09:00
at 9am 3 days from now | 12-28 09:00
at 9am in 2 months | ?
at in half an hour | +1800
at around 5pm tea | 12-25 17:00 | tea
at midnight tonight | 12-26 00:00
at noon tomorrow lunch | 12-26 12:00 | lunch
at 9am weekdays standup | ?
at 9am on weekdays | ?
at 9am daily pills | ?
at 9am pills daily | ?
at 9am every day pills | ?
at 9am everyday | ?
at 9am pills every morning | ?
at 9am each monday | ?
at 9am mondays review | ?
at 9am mon-fri standup | ?
at 9am mon and thu gym | ?
at 9am mon wed fri gym | ?
at 10am weekends | ?
at 9am monthly rent | ?
at 9am and 5pm pills | ?
at 9am to 5pm work | ?
at 9am - 5pm | ?
at 9am 5pm | ?
at 9am pacific call | 12-25 17:00? | call
at 9am eastern time | 12-26 14:00?
at 9am central standup | 12-25 15:00? | standup
at 9am PST call | 12-25 17:00? | call
at 9am ET | 12-26 14:00?
at 9am call PST | 12-25 17:00? | call
at 9am tokyo time call | 12-26 00:00? | call
at 9am new york time | 12-26 14:00?
at 9am in berlin | 12-26 08:00?
at 9am call Sydney time | 12-25 22:00? | call
at 9am India time | 12-26 03:30?
at 10:57 PM GMT-3. | 12-26 01:57
at 9am UTC+2 call | 12-26 07:00 | call
at 9am utc. | 12-26 09:00
at 9am Europe/Berlin, call | 12-26 08:00 | call
at '1:30pm (Asia/Calcutta)' | 12-26 08:00
at 5pm sat next | ?
at 5pm sat after next | ?
at 5pm tomm dinner | 12-26 17:00 | dinner
at 5pm 2mrw dinner | 12-26 17:00 | dinner
at 5pm frid | 12-25 17:00?
at 5pm febuary 3 | 02-03 17:00?
at 5pm 5 janaury party | 01-05 17:00? | party
at 5pm on 5 | ?
at 5pm on the twentieth | 01-20 17:00
at 5pm the fifteenth rent | 01-15 17:00? | rent
at 5pm on the twenty first | 01-21 17:00
at 5pm first of january | 01-01 17:00
at 5pm first of the month rent | 01-01 17:00 | rent
at 5pm boxing day | 12-26 17:00?
at 5pm on my birthday | ?
at 5pm at the weekend | ?
at 5pm all week | ?
at 5pm for 3 days | ?
at 5pm M-F | ?
at 5pm MWF gym | ?
at 5pm every mon | ?
at 5pm PHT call | 12-26 09:00? | call
at 5pm NZT | 12-26 04:00?
at 5pm Lima time | 12-25 22:00?
at 5pm their time | ?
at 9am +2 | 12-26 07:00
"""
_LABELS_OF_CLOCK_TIMES = """
at 9am may report | 12-26 09:00 | may report
at 9am march planning | 12-26 09:00 | march planning
at 9am call April | 12-26 09:00 | call April
at 7am morning run | 12-26 07:00 | morning run
at 6pm evening walk | 12-25 18:00 | evening walk
at 10pm night cream | 12-25 22:00 | night cream
at 5pm 2 eggs | 12-25 17:00 | 2 eggs
at 5pm 2026 taxes | 12-25 17:00 | 2026 taxes
at 3pm one on one | 12-25 15:00 | one on one
at 3pm 1:1 with Sam | 12-25 15:00 | 1:1 with Sam
at 3pm 1-1 with Sam | 12-25 15:00 | 1-1 with Sam
at 5pm central station | 12-25 17:00 | central station
at 5pm mountain bike | 12-25 17:00 | mountain bike
at 3pm ct scan | 12-25 15:00 | ct scan
at 6am sun salutation | 12-26 06:00 | sun salutation
at 9am buy sun cream | 12-26 09:00 | buy sun cream
at 9am first aid course | 12-26 09:00 | first aid course
at 9am 3rd floor meeting | 12-26 09:00 | 3rd floor meeting
at 9am 2nd interview | 12-26 09:00? | 2nd interview
at 9am 24/7 support call | 12-26 09:00 | 24/7 support call
at 9am second opinion | 12-26 09:00 | second opinion
at 9am send weekly report | 12-26 09:00 | send weekly report
at 9am next steps | 12-26 09:00 | next steps
at 9am check every door | 12-26 09:00 | check every door
at 9am room 4a | 12-26 09:00 | room 4a
at 2:55pm join the 3pm call | 12-25 14:55 | join the 3pm call
at 11pm midnight snack | 12-25 23:00 | midnight snack
at 9pm bed time | 12-25 21:00 | bed time
at 9am train to london | 12-26 09:00 | train to london
at 9am christmas shopping | 12-26 09:00 | christmas shopping
at 9am weekend plans | 12-26 09:00 | weekend plans
at 9am tom | 12-26 09:00 | tom
at 9am money | 12-26 09:00 | money
at 5pm 10 minute walk | 12-25 17:00 | 10 minute walk
at 5pm in the garden | 12-25 17:00 | in the garden
at 5pm tomorrow's lunch | 12-25 17:00 | tomorrow's lunch
at 9am 'friday drinks' | 12-26 09:00 | friday drinks
at 9am 'every day' | 12-26 09:00 | every day
at 9am 'next monday' | 12-26 09:00 | next monday
at 9am --label weekdays | 12-26 09:00 | weekdays
at 9am -- pacific | 12-26 09:00 | pacific
at tomorrow '9 am' | 12-26 09:00
"""
_RECURRENCES = """
every weekday at 9am standup | 0 9 * * 1-5 | standup
every monday 10am | 0 10 * * 1
every mon and thu 7pm gym | 0 19 * * 1,4 | gym
every mon, wed, fri at 6:30am run | 30 6 * * 1,3,5 | run
every mon wed fri 18:00 | 0 18 * * 1,3,5
every tue/thu 8pm | 0 20 * * 2,4
every mon-fri 8:45 school | 45 8 * * 1-5 | school
every monday to thursday at noon | 0 12 * * 1-4
every weekend 10am plants | 0 10 * * 0,6 | plants
every working day at 17:30 leave | 30 17 * * 1-5 | leave
every day at 9am pills | 0 9 * * * | pills
every day at 9am and 9pm pills | 0 9,21 * * * | pills
every day 9am and 5:30pm | ?
every day at half past 7am | 30 7 * * *
every hour in the morning | ?
every day at midnight | 0 0 * * *
every day at 9 pills | ?
every day 9 standup | ?
every morning at 7 run | 0 7 * * * | run
every evening at 8 walk | 0 20 * * * | walk
every night at 11 lock up | 0 23 * * * | lock up
every day at 7 in the evening | 0 19 * * *
every sunday night at 9 bins | 0 21 * * 0 | bins
every morning pills | ?
every monday review | ?
every monday review at 10am | 0 10 * * 1? | review
every friday midnight | ?
every 9am pills | 0 9 * * * | pills
every 9am weekdays standup | 0 9 * * 1-5 | standup
every week on monday at 9am | 0 9 * * 1
every Monday at 10 A.M. | 0 10 * * 1
every mondays 10am | 0 10 * * 1
every mondya 10am | 0 10 * * 1?
every first monday 9am | 0 9 * * 1#1
every last friday of the month 4pm timesheet | 0 16 * * 5L | timesheet
every 1st and 3rd tuesday 7pm club | 0 19 * * 2#1,2#3 | club
every second tuesday of the month at 6pm | 0 18 * * 2#2
every second tuesday 6pm | ?
every month on the 1st 9am rent | 0 9 1 * * | rent
every month on the first at 9am | 0 9 1 * *
every 15th at noon invoice | 0 12 15 * * | invoice
every 1st and 15th 9am pay | 0 9 1,15 * * | pay
every last day of the month 5pm | 0 17 L * *
every month rent | ?
every 3 months on the 1st 9am | ?
every 3rd day 9am | ?
every year on mar 4 9am birthday | 0 9 4 3 * | birthday
every 4th of july at noon | 0 12 4 7 *
every hour | every 3600
every hour water | every 3600 | water
every minute | every 60
every half hour stand | every 1800 | stand
every half an hour | every 1800
every 45m stretch --until 17:00 | every 2700 until 12-25 17:00 | stretch
every twenty minutes eyes | every 1200 | eyes
every 1h 30 water | every 5400 | water
every hour and a half | every 5400
every other day plants | every 172800 | plants
every day vitamins | every 86400 | vitamins
every fortnight bins | every 1209600 | bins
every 2 weeks --from 'mon 7am' bins | every 1209600 | bins
every 2 weeks --from mon 7am bins | every 1209600 | bins
every other monday 7am bins | every 1209600 | bins
every 2 weeks on monday at 7am bins | every 1209600 | bins
every 3 days at 9am plants | every 259200 | plants
every 2 weeks from monday 7am | every 1209600?
every 10 mintues eyes | every 600? | eyes
every 20m 3d print | every 1200? | 3d print
every hour on the hour | 0 * * * *
every hour at :15 | 15 * * * *
every hour at half past | 30 * * * *
every hour from 9am to 5pm water | 0 9-17 * * * | water
every 2 hours between 8am and 8pm | 0 8-20/2 * * *
every 30m on weekdays from 9am to 5pm | */30 9-16 * * 1-5
every 15 minutes 9am-5pm | */15 9-16 * * *
every 45m from 9am to 5pm | ?
every hour between 9 and 5 | ?
every hour during work hours | ?
every 45m stretch until 5pm | ?
every 10m for 2 hours | every 600 until 12-25 16:53
every 10m 5 times | every 600 x5
every day 9am except sunday | 0 9 * * 1,2,3,4,5,6
every day 9am not weekends | 0 9 * * 1,2,3,4,5
every weekday 9am starting monday | ?
every weekday 9am pacific | ?
every weekday 9am EST | ?
every weekday 9am Europe/Berlin standup | 0 9 * * 1-5 | standup
every monday 9am weekly review | 0 9 * * 1 | weekly review
every day 7am morning run | 0 7 * * * | morning run
every 45m one stretch | every 2700 | one stretch
every 45m other hand | every 2700 | other hand
every 2h midnight feed | every 7200? | midnight feed
every hour 5 pushups | every 3600 | 5 pushups
every 1h daily numbers | every 3600 | daily numbers
every friday 5pm 'friday drinks' | 0 17 * * 5 | friday drinks
every 1h --label 'until 5pm' | every 3600 | until 5pm
cron '0 9 * * 1-5' team standup | 0 9 * * 1-5 | team standup
cron '0 9 * * 1-5' UTC standup | ?
cron @daily 'every day' | @daily | every day
"""
_REMINDERS = """
remind me tomorrow at 9am to call mum | 12-26 09:00 | call mum
remind me to call mum tomorrow at 9am | 12-26 09:00 | call mum
remind me tomorrow to call mum at 9am | 12-26 09:00 | call mum
remind me at 5pm to leave | 12-25 17:00 | leave
remind me to leave at 5pm. | 12-25 17:00 | leave
remind me in 10 minutes to check the oven | +600 | check the oven
remind me to check the oven in half an hour | +1800 | check the oven
remind me in an hour about the laundry | +3600 | the laundry
remind me in 2 days at 9am to call the bank | 12-27 09:00 | call the bank
remind me in 2 days to call the bank at 9am | 12-27 09:00 | call the bank
remind me on monday at 10am that rent is due | 12-28 10:00 | rent is due
remind me tonight at 8 to take 2 pills | 12-25 20:00 | take 2 pills
remind me to pay rent on the 1st at 9am | 01-01 09:00 | pay rent
remind me in 5m to do 20 pushups | +300 | do 20 pushups
remind me in 1h to run for 10 minutes | +3600 | run for 10 minutes
remind me every weekday at 9am to stand up | 0 9 * * 1-5 | stand up
remind me to take pills every day at 8pm | 0 20 * * * | take pills
remind me to stretch every 45 minutes | every 2700 | stretch
remind me at 9am every monday to plan | 0 9 * * 1 | plan
remind me on mondays at 9am to plan | 0 9 * * 1 | plan
remind me daily at 7am to run | 0 7 * * * | run
remind 'me in 10m to stir' | +600 | stir
remind me in 10m | +600
remind me to call mum | ?
remind me tomorrow to call mum | ?
remind me to call mum at 5 | ?
remind me to run for 10 minutes | ?
remind me to book a table for monday at 5pm | ?
remind me at 5pm to call mum tomorrow | 12-26 17:00? | call mum
remind me at 9am to take pills every day | 0 9 * * *? | take pills
remind me in 10 to stir | +600? | stir
remind me in 10 mintues to stir | +600? | stir
remind me at 9am pacific to call | 12-25 17:00? | call
remind me at 5pm 'plan for monday' | 12-25 17:00 | plan for monday
remind | ?
"""
_LIMITS_AND_SHIFTS = """
every 8 hours for 3 days pills | every 28800 until 12-28 14:53 | pills
every 10m for 1h stretch | every 600 until 12-25 15:53 | stretch
every 8 hours 3 times pills | every 28800 x3 | pills
every day at 9am for 5 days pills | 0 9 * * * until 12-30 14:53 | pills
remind me every day at 9am for a week to take pills | 0 9 * * * until 01-01 14:53 | take pills
remind me to take pills every 8 hours for 3 days | every 28800 until 12-28 14:53 | take pills
every 10m for 1h poll --key poll | every 600 until 12-25 15:53 | poll
every 10m for 1h poll --until 2h | ?
at 9am in 2 business days call | 12-29 09:00 | call
at 9am in 2 working days call bank | 12-29 09:00 | call bank
at 9am next business day call | 12-28 09:00 | call
at 9am in a couple of days call bank | ?
at 9am in a few days call | ?
at 5pm minus 10m leave | 12-25 16:50 | leave
every hour from 10pm to 2am on fridays check | ?
at 10 minutes before 5pm | 12-25 16:50
at 10 to 6pm | 12-25 17:50
at ten to midnight | 12-25 23:50
every weekday at 9am except friday | 0 9 * * 1,2,3,4
"""
_MORE_LIMITS_AND_SHIFTS = """
every 6 hours for five days antibiotics | every 21600 until 12-30 14:53 | antibiotics
every 4h for the next 2 days ibuprofen | every 14400 until 12-27 14:53 | ibuprofen
every 15 min for the next hour check oven | every 900 until 12-25 15:53 | check oven
every 20m for an hour and a half baste | every 1200 until 12-25 16:23 | baste
every 30m four times fold dough | every 1800 x4 | fold dough
every 30m x4 fold dough | every 1800 x4? | fold dough
every 30m 4x fold dough | every 1800 x4? | fold dough
every 30m fold dough x4 | every 1800 x4? | fold dough
every 30m twice fold dough | every 1800 x2? | fold dough
every 5m up to 10 times check build | every 300 x10 | check build
every 8 hours for 6 doses amoxicillin | every 28800 x6? | amoxicillin
every day at 8pm for a month vitamins | ?
every monday 9am for 6 weeks physio | 0 9 * * 1 until 02-05 14:53 | physio
every weekday 9am for 5 days standup | 0 9 * * 1-5 x5? | standup
every day at 9am for a few days drops | ?
every night at 10pm for 3 nights cream | 0 22 * * * until 12-28 14:53? | cream
every hour for the rest of the day water | ?
every hour for today water | ?
every hour til 6pm water | every 3600 until 12-25 18:00? | water
every day 9am through tuesday pills | ?
every 10m stop after 1h stir | every 600 until 12-25 15:53? | stir
every day 9am beginning monday pills | ?
every day 9am take pills for 10 days with food | ?
every day 3 times pills | ?
every hour for 5 minutes stretch | every 3600 | for 5 minutes stretch
every day at 6pm for 30 minutes run | 0 18 * * * | for 30 minutes run
every day 7am for the dog | 0 7 * * * | for the dog
every day 5pm times tables | 0 17 * * * | times tables
remind me every hour to walk for 5 minutes | every 3600 | walk for 5 minutes
remind me every 2 hours for 2 days to ice my knee | every 7200 until 12-27 14:53 | ice my knee
remind me to stir every 5 minutes 6 times | every 300 x6 | stir
remind me every day at 9am to take pills for a week | 0 9 * * * until 01-01 14:53? | take pills
every day except weekends at 7am alarm | 0 7 * * 1,2,3,4,5 | alarm
every day at 7am but not sunday run | 0 7 * * 1,2,3,4,5,6 | run
every day 8am excluding sat and sun bus | 0 8 * * 1,2,3,4,5 | bus
every weekday 9am not on holidays standup | ?
every 30m from 11pm to 1am on weekends check | ?
every 2 hours between 8pm and 6am mon-fri feed | ?
every 30m from 10pm to 12am check | */30 22-23 * * * | check
every hour from 9pm to 12am on saturdays check | 0 21-23 * * 6 | check
every hour from 10pm to 2am check | 0 22-2 * * * | check
every day at 5pm minus 10m leave | 50 16 * * *? | leave
at 10am in three business days chase invoice | 12-30 10:00 | chase invoice
at 9am the next working day ring hmrc | 12-28 09:00 | ring hmrc
at 9am next weekday call | 12-28 09:00 | call
in 5 working days at 2pm chase | 01-01 14:00 | chase
remind me in 2 business days at 9am to call | 12-29 09:00 | call
at 9am call bank in 2 business days | 12-29 09:00? | call bank
at 9am in a couple weeks dentist | ?
at 9am in several days call | ?
at 9am in about 3 days call | 12-28 09:00? | call
at 9am in a day or two call | ?
at 9am within 2 days reply | ?
at 9am the next day call | ?
at 6pm plus 30 minutes dinner | 12-25 18:30 | dinner
at 6pm less 15 min leave | 12-25 17:45 | leave
at 6pm 15 minutes early leave | 12-25 17:45? | leave
at 6pm plus 2 guests | 12-25 18:00 | plus 2 guests
at half an hour before 7pm preheat | 12-25 18:30 | preheat
at twenty to 8pm film | 12-25 19:40 | film
at 5 to 6pm meeting | ?
remind me 15 minutes before 4pm to dial in | 12-25 15:45 | dial in
10 minutes to 5pm leave | 12-25 16:50? | leave
at 9am in the day room | 12-26 09:00 | in the day room
"""
_ALL = (
    *(_COUNTDOWNS, _LABELS_OF_COUNTDOWNS, _CLOCK_TIMES, _LABELS_OF_CLOCK_TIMES),
    *(_RECURRENCES, _REMINDERS, _LIMITS_AND_SHIFTS, _MORE_LIMITS_AND_SHIFTS),
)
# (line, meaning, label or None)
ROWS = [(*row.split(" | "), None)[:3] for rows in _ALL for row in rows.strip().splitlines()]
